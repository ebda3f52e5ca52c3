// The median of 3x3 pixels, for the CPU alone. There, filling small.c's tile costs as much as so short a network does.
// This reads the image itself, and makes RUN rows at a time. The border is not constant. A row is one pack long, or at
// least two pixels longer. A team makes TILE_H rows of frame TILE_Y.
#include "image/filters/median/networks.h"
#include "primitives/pixels/border.h"

#define STEP (CHANNELS * BITS / 8)  // bytes from a pixel to the next

// Of three sorted rows, the median is that of their greatest low, their middle middle and their least high.
FUNC Ints middle_of(Ints a, Ints b, Ints c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }
FUNC Ints median_of_rows(const Ints *a, const Ints *b, const Ints *c) {
  return middle_of(greatest_of_three(a[0], b[0], c[0]), middle_of(a[1], b[1], c[1]), least_of_three(a[2], b[2], c[2]));
}

// The pixels to one `side`, -1 or 1, of the pack that ends a row there. The outermost is the `border`'s.
FUNC Ints beside(const u8 *pack, int side, const u8 *border) {
  typedef VECTOR_OF(UNIT, PACK / SIZE) Units;
  const Units own = (Units)load_ints((const int *)pack);
  Units moved = own;
  UNROLLED(k, PACK / SIZE - CHANNELS) moved[side < 0 ? k + CHANNELS : k] = own[side < 0 ? k : k + CHANNELS];
  UNROLLED(c, CHANNELS) moved[side < 0 ? c : PACK / SIZE - CHANNELS + c] = ((const UNIT *)border)[c];
  return (Ints)moved;
}

// A pack of each of RUN rows of results, from byte x of the rows around them. At a row's ends, `before` or `after`
// is where in it the border's pixel lies; elsewhere they are -1.
FUNC void make_packs(u8 *const *out, const u8 *const *rows, int x, int before, int after) {
  Ints keys[RUN + 2][3];
  UNROLLED(back, RUN + 2) {  // upwards, since the rows past a frame's last are stored in its place
    const int j = RUN + 1 - back;
    const u8 *pack = rows[j] + x;
    keys[j][0] = before < 0 ? load_ints((const int *)(pack - STEP)) : beside(pack, -1, rows[j] + before);
    keys[j][1] = load_ints((const int *)pack);
    keys[j][2] = after < 0 ? load_ints((const int *)(pack + STEP)) : beside(pack, 1, rows[j] + after);
    UNROLLED(t, 3) keys[j][t] = keys_of(keys[j][t], FLIP);
    sort(keys[j], 3);
    if (j < RUN) {  // two results share the rows that come first
      const Ints median = j % 2 ? median_of_rows(keys[j], keys[j + 1], keys[j + 2]) : median_of_rows(keys[j + 1], keys[j + 2], keys[j]);
      store_ints((int *)(out[j] + x), pixels_of(median, FLIP));
    }
  }
}

KERNEL(median_of_three)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int mode) {
  const int pitch = width * STEP, last = pitch - PACK;
  const int before = border_index(-1, width, mode) * STEP, after = border_index(width, width, mode) * STEP;
  __builtin_assume(before >= 0 && after >= 0);
  src += (i64)TILE_Y * height * pitch;
  dst += (i64)TILE_Y * height * pitch;

  for (int y = TILE_X * TILE_H; y < min(height, (TILE_X + 1) * TILE_H); y += RUN) {
    u8 *out[RUN];
    const u8 *rows[RUN + 2];
    UNROLLED(j, RUN) out[j] = advance(dst, min(y + j, height - 1), pitch);
    UNROLLED(j, RUN + 2) rows[j] = advance(src, border_index(y + j - 1, height, mode), pitch);
    if (!last) {
      make_packs(out, rows, 0, before, after);
      continue;
    }
    make_packs(out, rows, 0, before, -1);
    for (int x = PACK; x < last; x += PACK) {
      UNROLLED(j, RUN) __builtin_prefetch(rows[2 + j] + x + RUN * pitch);
      make_packs(out, rows, min(x, last - STEP), -1, -1);
    }
    make_packs(out, rows, last, -1, after);
  }
}
