// Transposes pixels of type OUT into the bit planes of their unsigned keys, for radix_select.c.
//
// planes[frame][block][plane][x] has one bit of each of 32 keys: of the 8 rows from 8 * block on, and in each row of
// the 4 pixels from value x on. Bit 4 * row + column is that pixel's. `src` is padded, with `frame_size` floats a frame.
// A lane makes all planes of VECTOR values of x, in block TILE_Y of frame TILE_Z.
#include "image/filters/median/keys.h"

// Swaps the squares off the diagonal of every square of 2 * `side` bits. `mask` has the columns of the left ones.
FUNC void swap_squares(Ints *words, int side, int mask) {
  UNROLLED(i, BITS) if (side < BITS && !(i & side)) {
    const Ints differences = ((words[i] >> side) ^ words[i + side]) & mask;
    words[i + side] ^= differences;
    words[i] ^= differences << side;
  }
}

KERNEL(bit_planes)(GLOBAL const float *restrict src, GLOBAL int *restrict planes, int length, int channels, int padded_pitch,
                   i64 frame_size, int pitch, int blocks) {
  const int x = (TILE_X * TEAM + LANE) * VECTOR;
  if (x >= length) return;
  src += TILE_Z * frame_size + (i64)TILE_Y * 8 * padded_pitch + x;
  planes += ((i64)TILE_Z * blocks + TILE_Y) * BITS * pitch + x;

  Ints words[BITS] = {0};  // 32 / BITS squares of bits, side by side
  UNROLLED(k, 32) {
    const Ints keys = to_unsigned(keys_at(src + (i64)(k / 4) * padded_pitch + k % 4 * channels));
    words[k % BITS] |= keys << k / BITS * BITS;
  }
  swap_squares(words, 16, 0x0000ffff);
  swap_squares(words, 8, 0x00ff00ff);
  swap_squares(words, 4, 0x0f0f0f0f);
  swap_squares(words, 2, 0x33333333);
  swap_squares(words, 1, 0x55555555);
  UNROLLED(plane, BITS) store_ints(planes + (i64)plane * pitch, words[plane]);
}
