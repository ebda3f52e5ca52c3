// Three of NumPy's types have no C type in kernels. They are stored as unsigned integers of their size,
// and an ENCODING tells them apart. The numbers are launch.py's.
#define PLAIN 0
#define BOOL 1  // any byte but 0 is True: Pillow's is 255
#define INT8 2
#define FLOAT16 3

FUNC float from_half(u32 half_word) {
  const u32 size = half_word & 0x7fff, sign = half_word >> 15 << 31;
  const u32 exponent_change = size >= 0x7c00 ? 224 << 23 : 112 << 23;
  const u32 bits = size < 0x400 ? float_bits((float)size * 5.9604645e-8f) : (size << 13) + exponent_change;  // 2^-24
  return bits_float((int)(bits | sign));
}

#define decoded_0(stored) (stored)
#define decoded_1(stored) ((u8)((stored) != 0))
#define decoded_2(stored) ((signed char)(stored))
#define decoded_3(stored) from_half(stored)
#define decoded(encoding, stored) PASTE(decoded_, encoding)(stored)
