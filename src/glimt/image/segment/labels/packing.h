// Between bytes, of which any but 0 is True, and the bits of a Word. At any alignment.
#include "image/segment/labels/words.h"

FUNC Word low_bits(int count) { return count < WORD_BITS ? ((Word)1 << count) - 1 : ~(Word)0; }

#if VECTOR == 1
// The product moves the top bit of each byte into the word's top four.
FUNC u32 pack_four(u32 bytes) {
  const u32 tops = (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080;
  return tops * 0x00204081 >> 28;
}

FUNC u32 pack_sixteen(GLOBAL const u8 *aligned) {
  const uint4 bytes = *(GLOBAL const uint4 *)aligned;
  return pack_four(bytes.x) | pack_four(bytes.y) << 4 | pack_four(bytes.z) << 8 | pack_four(bytes.w) << 12;
}

FUNC u32 unpack_four(u32 bits) { return (bits & 15) * 0x00204081 & 0x01010101; }
#else
#define PIECE (4 * VECTOR)
typedef u8 Bytes __attribute__((ext_vector_type(PIECE), aligned(1)));
typedef bool Bits __attribute__((ext_vector_type(PIECE)));
#endif

// The `count` bytes from mask[at], as bits. Any of the mask's `size` bytes may be read.
FUNC Word pack_word(GLOBAL const u8 *mask, i64 size, i64 at, int count) {
  Word word = 0;
#if VECTOR == 1
  const int skew = (u64)(mask + at) % 16;
  if (at >= skew && at - skew + (skew ? 48 : 32) <= size) {
    GLOBAL const u8 *aligned = mask + at - skew;
    word = pack_sixteen(aligned) | pack_sixteen(aligned + 16) << 16;
    if (skew) word = word >> skew | pack_sixteen(aligned + 32) << (32 - skew);
    return word & low_bits(count);
  }
#else
  if (at + WORD_BITS <= size) {
    UNROLLED(i, WORD_BITS / PIECE) {
      const Bits piece = __builtin_convertvector(*(const Bytes *)(mask + at + i * PIECE) != 0, Bits);
      Word bits = 0;
      __builtin_memcpy(&bits, &piece, PIECE / 8);
      word |= bits << i * PIECE;
    }
    return word & low_bits(count);
  }
#endif
  ROLLED for (int i = 0; i < count; i++) word |= (Word)(mask[at + i] != 0) << i;
  return word;
}

// Writes the lowest `count` bits as bytes of 0 and 1.
FUNC void unpack_word(GLOBAL u8 *out, Word word, int count) {
#if VECTOR == 1
  if (count == WORD_BITS && (u64)out % 16 == 0) {
    UNROLLED(i, 2) {
      uint4 bytes;
      bytes.x = unpack_four(word), bytes.y = unpack_four(word >> 4);
      bytes.z = unpack_four(word >> 8), bytes.w = unpack_four(word >> 12);
      ((GLOBAL uint4 *)out)[i] = bytes;
      word >>= 16;
    }
    return;
  }
  for (; count && (u64)out % 4; count--, word >>= 1) *out++ = word & 1;
  for (; count >= 4; count -= 4, out += 4, word >>= 4) *(GLOBAL u32 *)out = unpack_four(word);
#else
  for (; count >= PIECE; count -= PIECE, out += PIECE, word = word >> 1 >> (PIECE - 1)) {
    Bits piece;
    __builtin_memcpy(&piece, &word, PIECE / 8);
    *(Bytes *)out = __builtin_convertvector(piece, Bytes) & 1;
  }
#endif
  ROLLED for (int i = 0; i < count; i++) out[i] = word >> i & 1;
}
