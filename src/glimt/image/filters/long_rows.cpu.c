// The sums of long_rows.c on a CPU, where a load for every product costs nothing extra.
// A team makes ACROSS * VECTOR results of row TILE_Y in frame TILE_Z, and reads as if all were inside the row.
#include "primitives/pixels/store.h"

KERNEL(long_rows)(GLOBAL const float *restrict mid, GLOBAL OUT *restrict dst, GLOBAL const float *restrict taps,
                  int count, int width, int height, int channels, int mid_pitch, int dst_pitch) {
  const int x = TILE_X * ACROSS * VECTOR;
  mid += ((i64)TILE_Z * height + TILE_Y) * mid_pitch + x;
  dst += ((i64)TILE_Z * height + TILE_Y) * dst_pitch + x;

  Floats totals[ACROSS], sums[ACROSS];
  for (int start = 0; start < count; start += CHAIN) {
    UNROLLED(c, ACROSS) sums[c] = splat(0);
    for (int t = start; t < min(start + CHAIN, count); t++, mid += channels)
      UNROLLED(c, ACROSS) sums[c] = fma(splat(taps[t]), load_floats(mid + c * VECTOR), sums[c]);
    UNROLLED(c, ACROSS) totals[c] = start ? totals[c] + sums[c] : sums[c];
  }
  UNROLLED(c, ACROSS) store_some(dst + c * VECTOR, totals[c], width * channels - x - c * VECTOR);
}
