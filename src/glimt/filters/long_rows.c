// The row sums of separable.c over what long_columns.c left in `mid`, in chains of CHAIN as there.
#include "primitives/pixels.h"

// A team makes TILE_W results in row TILE_Y of frame TILE_Z.
KERNEL(long_rows)(GLOBAL const float *restrict mid, GLOBAL OUT *restrict dst, GLOBAL const float *restrict taps,
                  int count, int length, int height, int channels, int mid_pitch, int dst_pitch) {
  const i64 row = (i64)TILE_Z * height + TILE_Y;
  const int x0 = TILE_X * TILE_W, tile_w = min(TILE_W, length - x0);
  FOR_X(i, (tile_w + 4 * VECTOR - 1) / (4 * VECTOR)) {
    const int first = i * 4 * VECTOR;
    GLOBAL const float *values = mid + row * mid_pitch + x0 + first;
    Floats totals[4], sums[4];
    for (int start = 0; start < count; start += CHAIN) {
      UNROLLED(v, 4) sums[v] = splat(0);
      for (int t = start; t < min(start + CHAIN, count); t++, values += channels)
        UNROLLED(v, 4) sums[v] = fma(splat(taps[t]), load_floats(values + v * VECTOR), sums[v]);
      UNROLLED(v, 4) totals[v] = start ? totals[v] + sums[v] : sums[v];
    }
    store_four(dst + row * dst_pitch + x0 + first, totals, tile_w - first);
  }
}
