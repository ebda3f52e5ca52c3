// The median of any rectangle of pixels of type OUT, by bisecting between their least and greatest keys: each step
// counts the keys up to the middle. `src` is padded, so that the window of result (y, x) starts at (y, x).
// A lane makes RUN rows of VECTOR values of frame TILE_Z, which share its loads.
#include "image/filters/median/keys.h"

#define keys_at(p) keys_from(load_floats(p))

KERNEL(median_by_bisection)(GLOBAL const float *restrict src, GLOBAL OUT *restrict dst, int taps_y, int taps_x, int length,
                            int height, int channels, int padded_pitch, int padded_height) {
  const int x = (TILE_X * TEAM_X + LANE_X) * VECTOR, y0 = (TILE_Y * TEAM_Y + LANE_Y) * RUN;
  if (x >= length || y0 >= height) return;
  src += ((i64)TILE_Z * padded_height + y0) * padded_pitch + x;
  dst += ((i64)TILE_Z * height + y0) * length + x;

  Ints low[RUN], high[RUN];  // each median lies from `low` to `high`
  low[0] = high[0] = keys_at(src);
  for (int t = 0; t < taps_y + RUN - 1; t++) for (int k = 0; k < taps_x; k++) {
    const Ints keys = keys_at(src + (i64)t * padded_pitch + k * channels);
    low[0] = min(low[0], keys), high[0] = max(high[0], keys);
  }
  UNROLLED(r, RUN) low[r] = low[0], high[r] = high[0];

  for (Ints open = low[0] ^ high[0]; any_of(open != 0);) {
    Ints middle[RUN], counts[RUN];
    UNROLLED(r, RUN) {
      middle[r] = (low[r] & high[r]) + ((low[r] ^ high[r]) >> 1);  // their mean, without overflow
      counts[r] = splat_int(0);
    }
    for (int t = 0; t < taps_y + RUN - 1; t++) {
      GLOBAL const float *row = src + (i64)t * padded_pitch;
      Ints in_row[RUN];
      UNROLLED(r, RUN) in_row[r] = counts[r];
      for (int k = 0; k < taps_x; k++) {
        const Ints keys = keys_at(row + k * channels);
        UNROLLED(r, RUN) in_row[r] = keys <= middle[r] ? in_row[r] + 1 : in_row[r];
      }
      UNROLLED(r, RUN) if (t >= r && t - r < taps_y) counts[r] = in_row[r];
    }
    open = splat_int(0);
    UNROLLED(r, RUN) {
      high[r] = counts[r] > taps_y * taps_x / 2 ? middle[r] : high[r];
      low[r] = counts[r] > taps_y * taps_x / 2 ? low[r] : middle[r] + 1;
      open |= low[r] ^ high[r];
    }
  }
  UNROLLED(r, RUN) if (y0 + r < height) store_some(dst + (i64)r * length, values_of(low[r]), length - x);
}
