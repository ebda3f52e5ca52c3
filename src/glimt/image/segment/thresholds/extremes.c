// extremes[plane][part] is the least and the greatest finite value in one part of one channel of one frame; or
// infinity and its negative, if it has none. TILE_Y is the plane. A team takes every TILES_X'th stretch of its pixels.
#include "image/segment/thresholds/extremes.h"

#define STRETCH (8 * TEAM * VECTOR)

KERNEL(find_extremes)(GLOBAL const float *restrict src, GLOBAL float *restrict extremes, i64 pixels, int channels) {
  SHARED float scratch[2 * TEAM];
  src += TILE_Y / channels * pixels * channels + TILE_Y % channels;
  Floats low = splat(INFINITE), high = splat(-INFINITE);
  for (i64 first = (i64)TILE_X * STRETCH; first < pixels; first += (i64)TILES_X * STRETCH) {
    Floats values[8];
    if (channels == 1 && first + STRETCH <= pixels) {
      UNROLLED(n, 8) values[n] = load_floats(src + first + (n * TEAM + LANE) * VECTOR);
    } else {
      UNROLLED(n, 8) for (int k = 0; k < VECTOR; k++)
        element(values[n], k) = src[min(first + (n * TEAM + LANE) * VECTOR + k, pixels - 1) * channels];
    }
    UNROLLED(n, 8) {
      low = (fabs(values[n]) < INFINITE) & (values[n] < low) ? values[n] : low;
      high = (fabs(values[n]) < INFINITE) & (values[n] > high) ? values[n] : high;
    }
  }
  Extremes mine = {INFINITE, -INFINITE};
  for (int k = 0; k < VECTOR; k++) mine.low = min(mine.low, element(low, k)), mine.high = max(mine.high, element(high, k));
  mine = team_extremes(scratch, mine, 1);
  extremes += 2 * ((i64)TILE_Y * TILES_X + TILE_X);
  if (LANE == 0) extremes[0] = mine.low, extremes[1] = mine.high;
}
