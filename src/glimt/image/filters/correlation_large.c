// Correlates a padded float32 image with weights of any size, stored column by column. Each column of weights
// is a chain of fma, and the columns' sums are then added, which keeps the error of a large window small.
//
// A lane makes RUN rows of ACROSS * VECTOR results. Going down a column of weights, it loads each row once and
// slides it past all RUN sums. A team makes TEAM_Y * RUN rows of TEAM_X * ACROSS * VECTOR.
#include "primitives/pixels/store.h"

#define APART (TEAM_X * VECTOR)  // between a lane's columns

KERNEL(correlate_large)(GLOBAL const float *restrict padded, GLOBAL OUT *restrict dst, GLOBAL const float *restrict weights,
                        int taps_x, int taps_y, int length, int height, int channels, int padded_pitch, int padded_height) {
  const int x = TILE_X * ACROSS * APART + LANE_X * VECTOR, y = (TILE_Y * TEAM_Y + LANE_Y) * RUN;
  if (y >= height) return;
  padded += ((i64)TILE_Z * padded_height + y) * padded_pitch + x;
  dst += ((i64)TILE_Z * height + y) * length + x;

  Floats totals[RUN][ACROSS];
  UNROLLED(r, RUN) UNROLLED(c, ACROSS) totals[r][c] = splat(0);
  for (int k = 0; k < taps_x; k++, padded += channels, weights += taps_y) {
    Floats window[RUN][ACROSS], sums[RUN][ACROSS];  // row t lies at window[t % RUN]
    UNROLLED(r, RUN) UNROLLED(c, ACROSS) sums[r][c] = splat(0);
    UNROLLED(r, RUN - 1) UNROLLED(c, ACROSS) window[r][c] = load_floats(advance(padded, r, 4 * padded_pitch) + c * APART);
    for (int first = 0; first < taps_y; first += RUN) UNROLLED(s, RUN) if (first + s < taps_y) {
      GLOBAL const float *row = advance(padded, first + s + RUN - 1, 4 * padded_pitch);
      UNROLLED(c, ACROSS) window[(s + RUN - 1) % RUN][c] = load_floats(row + c * APART);
      const Floats weight = splat(weights[first + s]);
      UNROLLED(r, RUN) UNROLLED(c, ACROSS) sums[r][c] = fma(weight, window[(s + r) % RUN][c], sums[r][c]);
    }
    UNROLLED(r, RUN) UNROLLED(c, ACROSS) totals[r][c] += sums[r][c];
  }
  UNROLLED(r, RUN) UNROLLED(c, ACROSS) if (y + r < height)
    store_some(dst + (i64)r * length + c * APART, totals[r][c], length - x - c * APART);
}
