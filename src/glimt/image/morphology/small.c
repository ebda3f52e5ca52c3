// Erodes or dilates by a small rectangle with a constant border, in a GPU's registers: filling flat.c's tile
// costs more than so few minima do. A row is `pitch` bytes, a multiple of 16, and a pixel PIXEL_BYTES.
// A lane makes 16 bytes of RUN rows of frame TILE_Z, and loads the words beside them too.
#include "image/morphology/packs.h"

#define LEAD (ANCHOR_X * PIXEL_BYTES)
#define BEFORE ((LEAD + 3) / 4)
#define WORDS (BEFORE + 4 + ((TAPS_X - 1) * PIXEL_BYTES - LEAD + 3) / 4)
#define NOTHING (BITS == 32 ? KEY_OF_NOTHING : -1)

// For arrays that do not start at a multiple of 16, which are rare.
FUNC void pixel_by_pixel(GLOBAL const u8 *src, GLOBAL u8 *dst, int x0, int y0, int pitch, int height, int anchor_y, int outside, int flip) {
  ROLLED for (int y = y0; y < min(y0 + RUN, height); y++) ROLLED for (int x = x0; x < x0 + 16; x += BITS / 8) {
    Least least = least_from(NOTHING);
    ROLLED for (int k = 0; k < TAPS_Y * TAPS_X; k++) {
      const int row = y + k / TAPS_X - anchor_y, at = x + k % TAPS_X * PIXEL_BYTES - LEAD;
      const bool is_inside = (u32)row < (u32)height && (u32)at < (u32)pitch;
      least = least_with(least, is_inside ? keys_of((int)*(GLOBAL const UNIT *)advance(src + at, row, pitch), flip) : outside);
    }
    *(GLOBAL UNIT *)advance(dst + x, y, pitch) = (UNIT)pixels_of(pack_of(least), flip);
  }
}

// From the minima down WORDS columns.
FUNC void store_row(GLOBAL u8 *out, const int *columns, int flip) {
  int words[4];
  UNROLLED(w, 4) {
    Least least = least_from(columns[BEFORE + w]);
    UNROLLED(t, TAPS_X) if (t != ANCHOR_X) {
      const int at = 4 * (BEFORE + w) + t * PIXEL_BYTES - LEAD;
      least = least_with(least, at % 4 ? pack_at(columns + at / 4, at % 4) : columns[at / 4]);
    }
    words[w] = pixels_of(pack_of(least), flip);
  }
  int4 four;
  four.x = words[0], four.y = words[1], four.z = words[2], four.w = words[3];
  *(GLOBAL int4 *)out = four;
}

KERNEL(small_rectangle_in_registers)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int pitch, int height,
                                     int anchor_y, int outside, int flip) {
  const int x = (TILE_X * TEAM_X + LANE_X) * 16, y0 = (TILE_Y * TEAM_Y + LANE_Y) * RUN;
  if (x >= pitch || y0 >= height) return;
  src += (i64)TILE_Z * height * pitch, dst += (i64)TILE_Z * height * pitch;
  if (((u64)src | (u64)dst) % 16) {
    pixel_by_pixel(src, dst, x, y0, pitch, height, anchor_y, outside, flip);
    return;
  }

  int keys[RUN + TAPS_Y - 1][WORDS];
  UNROLLED(t, RUN + TAPS_Y - 1) {
    const int y = y0 + t - anchor_y, row = max(0, min(y, height - 1));
    GLOBAL const int *words = (GLOBAL const int *)advance(src + x, row, pitch);
    const int4 four = *(GLOBAL const int4 *)words;
    UNROLLED(w, WORDS) {
      const int k = w - BEFORE;
      const bool in_row = k < 0 ? x > 0 : k < 4 || x + 16 < pitch;
      const int word = k == 0 ? four.x : k == 1 ? four.y : k == 2 ? four.z : k == 3 ? four.w : in_row ? words[k] : 0;
      keys[t][w] = in_row && y == row ? keys_of(word, flip) : outside;
    }
  }
  UNROLLED(pair, RUN / 2) {  // two rows share all but one of their windows' rows
    const int r = 2 * pair;
    int upper[WORDS], lower[WORDS];
    UNROLLED(w, WORDS) {
      Least shared = least_from(TAPS_Y > 1 ? keys[r + 1][w] : NOTHING);
      UNROLLED(t, TAPS_Y - 2) shared = least_with(shared, keys[r + 2 + t][w]);
      upper[w] = pack_of(least_with(shared, keys[r][w])), lower[w] = pack_of(least_with(shared, keys[r + TAPS_Y][w]));
    }
    if (y0 + r < height) store_row(advance(dst + x, y0 + r, pitch), upper, flip);
    if (y0 + r + 1 < height) store_row(advance(dst + x, y0 + r + 1, pitch), lower, flip);
  }
}
