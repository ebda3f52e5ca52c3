// Pixels as integer keys, for minima and medians. XOR with `flip` may reverse the order, which turns an erosion into
// a dilation, and for 16 bits also makes signed pixels unsigned.
//
// A float's key orders as the float does, with -0 below +0. Above every number comes NaN, so that a minimum
// skips it, and above that the outside of the image.
#define KEY_OF_INFINITY 0x7f800000
#define KEY_OF_NAN 0x7ffffffe
#define KEY_OF_NOTHING 0x7fffffff

FUNC Ints reordered(Ints bits) { return bits ^ (bits >> 31 & LARGEST_INT); }

FUNC Ints key_of_float(Ints bits, int flip) {
  return (bits & LARGEST_INT) > KEY_OF_INFINITY ? splat_int(KEY_OF_NAN) : reordered(bits) ^ flip;
}

FUNC Ints float_of_key(Ints key, int flip) {
  return reordered((key == KEY_OF_NOTHING ? splat_int(KEY_OF_INFINITY) : key) ^ flip);
}
