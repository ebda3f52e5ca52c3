// Transposes pixels of type OUT into the bit planes of their unsigned keys, for radix_select.c.
//
// planes[frame][block][plane][x] has one bit of each of 32 keys: of the 8 rows from 8 * block on, and in each row of
// the 4 pixels from value x on. Bit 4 * row + column is that pixel's. Rows and columns count from (top, left),
// which may lie in the border. A team makes all planes of TILE_W values of x, in block TILE_Y of frame TILE_Z.
#define IN OUT
#define USES_CVAL 1
#include "image/filters/median/keys.h"
#include "primitives/pixels/window.h"

// Swaps the squares off the diagonal of every square of 2 * `side` bits. `mask` has the columns of the left ones.
FUNC void swap_squares(Ints *words, int side, int mask) {
  UNROLLED(i, BITS) if (side < BITS && !(i & side)) {
    const Ints differences = ((words[i] >> side) ^ words[i + side]) & mask;
    words[i + side] ^= differences;
    words[i] ^= differences << side;
  }
}

KERNEL(bit_planes)(GLOBAL const IN *restrict src, GLOBAL int *restrict planes, int width, int height, int channels, int top,
                   int left, int mode, float cval, int length, int pitch, int blocks) {
  SHARED int rows[8];
  const int x0 = TILE_X * TILE_W;
  src += (i64)TILE_Z * height * width * channels;
  planes += ((i64)TILE_Z * blocks + TILE_Y) * BITS * pitch + x0;
  FOR_TEAM(t, 8) rows[t] = border_index(top + 8 * TILE_Y + t, height, mode);
  team_sync();

  FOR_X_UP_TO(i, min(TILE_W, length - x0) / VECTOR, TILE_W / VECTOR) {
    Ints words[BITS] = {0};  // 32 / BITS squares of bits, side by side
    UNROLLED(column, 4) {
      Floats values[8];
      load_window(values, 8, src, width * channels, rows, x0 + i * VECTOR + (left + column) * channels, width, channels, mode, cval);
      UNROLLED(row, 8) {
        const int bit = 4 * row + column;
        words[bit % BITS] |= to_unsigned(keys_from(values[row])) << bit / BITS * BITS;
      }
    }
    swap_squares(words, 16, 0x0000ffff);
    swap_squares(words, 8, 0x00ff00ff);
    swap_squares(words, 4, 0x0f0f0f0f);
    swap_squares(words, 2, 0x33333333);
    swap_squares(words, 1, 0x55555555);
    UNROLLED(plane, BITS) store_ints(planes + (i64)plane * pitch + i * VECTOR, words[plane]);
  }
}
