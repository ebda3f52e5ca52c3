// Pixels as integer keys, for minima and medians. XOR with `flip` may reverse the order, which turns an erosion into
// a dilation, and for 16 bits also makes signed pixels unsigned.
//
// A float's key orders as the float does, with -0 below +0. Above every number comes NaN, so that a minimum
// skips it, and above that the outside of the image.
#define KEY_OF_INFINITY 0x7f800000
#define KEY_OF_NAN 0x7ffffffe
#define KEY_OF_NOTHING 0x7fffffff

// Inverts all bits but the sign where that is set, and then all those of `mask`.
FUNC Ints reordered(Ints bits, int mask) {
  if (VECTOR == 1) return bits ^ (bits >> 31 & LARGEST_INT) ^ mask;
  return bits ^ (bits < 0 ? splat_int(mask ^ LARGEST_INT) : splat_int(mask));  // a CPU chooses in one instruction
}

// `flip` is 0 or -1.
FUNC Ints key_of_float(Ints bits, int flip) {
  return bits_float(bits) != bits_float(bits) ? splat_int(KEY_OF_NAN) : reordered(bits, flip);
}

// Of a flip, only the sign needs undoing: since that differs, `reordered` inverts the other bits back.
FUNC Ints float_of_key(Ints key, int flip) {
  return reordered(key == KEY_OF_NOTHING ? splat_int(KEY_OF_INFINITY) : key, flip & ~LARGEST_INT);
}
