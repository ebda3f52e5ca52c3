// The row sums of separable.c over what long_columns.c left in `mid`, in chains of CHAIN as there.
// A lane makes ACROSS * VECTOR results, and a team TEAM_Y rows of TEAM_X times as many, in frame TILE_Z.
#include "primitives/pixels.h"

#define APART (TEAM_X * VECTOR)

KERNEL(long_rows)(GLOBAL const float *restrict mid, GLOBAL OUT *restrict dst, GLOBAL const float *restrict taps,
                  int count, int length, int height, int channels, int mid_pitch, int dst_pitch) {
  const int x = TILE_X * ACROSS * APART + LANE_X * VECTOR, y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  mid += ((i64)TILE_Z * height + y) * mid_pitch + x;
  dst += ((i64)TILE_Z * height + y) * dst_pitch + x;

  Floats totals[ACROSS], sums[ACROSS];
  for (int start = 0; start < count; start += CHAIN) {
    UNROLLED(c, ACROSS) sums[c] = splat(0);
    for (int t = start; t < min(start + CHAIN, count); t++, mid += channels)
      UNROLLED(c, ACROSS) sums[c] = fma(splat(taps[t]), load_floats(mid + c * APART), sums[c]);
    UNROLLED(c, ACROSS) totals[c] = start ? totals[c] + sums[c] : sums[c];
  }
  UNROLLED(c, ACROSS) store_some(dst + c * APART, totals[c], length - x - c * APART);
}
