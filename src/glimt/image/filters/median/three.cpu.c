// The median of 3x3 integers, for the CPU alone. There, filling small.c's tile costs as much as so short a network does.
// This reads the image itself, and makes two rows at a time. Rows hold at least two packs, and the border is not constant.
// A team makes TILE_H rows of frame TILE_Y.
#include "image/filters/median/networks.h"
#include "primitives/pixels/border.h"

#define STEP (CHANNELS * BITS / 8)  // bytes from a pixel to the next

// Of three sorted rows, the median is that of their greatest low, their middle middle and their least high.
FUNC Ints middle_of(Ints a, Ints b, Ints c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }
FUNC Ints median_of_rows(const Ints *a, const Ints *b, const Ints *c) {
  return middle_of(greatest_of_three(a[0], b[0], c[0]), middle_of(a[1], b[1], c[1]), least_of_three(a[2], b[2], c[2]));
}

// A pack of each of two rows of results, from byte x of the four rows around them.
FUNC void make_two(u8 *upper, u8 *lower, const u8 *const *rows, int x) {
  Ints keys[4][3];
  UNROLLED(j, 4) {
    UNROLLED(t, 3) keys[j][t] = keys_of(load_ints((const int *)(rows[j] + x + (t - 1) * STEP)), FLIP);
    sort(keys[j], 3);
  }
  // `lower` goes first, since for the last row of an odd height it is the same as `upper`.
  store_ints((int *)lower, pixels_of(median_of_rows(keys[1], keys[2], keys[3]), FLIP));
  store_ints((int *)upper, pixels_of(median_of_rows(keys[1], keys[2], keys[0]), FLIP));
}

KERNEL(median_of_three)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int mode) {
  const int pitch = width * STEP, last = pitch - PACK;
  const int before = border_index(-1, width, mode) * STEP, after = border_index(width, width, mode) * STEP;
  src += (i64)TILE_Y * height * pitch;
  dst += (i64)TILE_Y * height * pitch;

  for (int y = TILE_X * TILE_H; y < min(height, (TILE_X + 1) * TILE_H); y += 2) {
    u8 *upper = advance(dst, y, pitch), *lower = y + 1 < height ? upper + pitch : upper;
    const u8 *rows[4], *padded[4];
    UNROLLED(j, 4) rows[j] = advance(src, border_index(y + j - 1, height, mode), pitch);

    for (int x = STEP; x < last; x += PACK) {
      const int start = min(x, last - STEP);
      __builtin_prefetch(rows[2] + x + 2 * pitch), __builtin_prefetch(rows[3] + x + 2 * pitch);
      make_two(upper + start, lower + start, rows, start);
    }

    // The first and the last pack come from copies that have the border's pixel.
    u8 ends[4][2][STEP + PACK + STEP];
    UNROLLED(j, 4) {
      __builtin_memcpy(ends[j][0], rows[j] + before, STEP), __builtin_memcpy(ends[j][0] + STEP, rows[j], PACK + STEP);
      __builtin_memcpy(ends[j][1], rows[j] + last - STEP, STEP + PACK), __builtin_memcpy(ends[j][1] + STEP + PACK, rows[j] + after, STEP);
    }
    UNROLLED(end, 2) {
      UNROLLED(j, 4) padded[j] = ends[j][end];
      make_two(upper + end * last, lower + end * last, padded, STEP);
    }
  }
}
