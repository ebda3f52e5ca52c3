// extremes[plane][part] is the least and the greatest finite value in one part of one channel of one frame; or
// infinity and its negative, if it has none. TILE_Y is the plane. A team takes every TILES_X'th stretch of its pixels.
#include "image/segment/thresholds/extremes.h"

#define STRETCH (8 * TEAM * VECTOR)

KERNEL(find_extremes)(GLOBAL const float *restrict src, GLOBAL float *restrict extremes, i64 pixels, int channels) {
  SHARED float scratch[2 * TEAM];
  src += TILE_Y / channels * pixels * channels + TILE_Y % channels;
  Floats low = splat(INFINITE), high = splat(-INFINITE);
  for (i64 first = (i64)TILE_X * STRETCH; first < pixels; first += (i64)TILES_X * STRETCH) UNROLLED(n, 8) {
    const i64 x = first + (n * TEAM + LANE) * VECTOR;
    Floats values;
    if (VECTOR > 1 && channels == 1 && x + VECTOR <= pixels) values = load_floats(src + x);
    else for (int k = 0; k < VECTOR; k++) element(values, k) = src[min(x + k, pixels - 1) * channels];
    low = (fabs(values) < INFINITE) & (values < low) ? values : low;
    high = (fabs(values) < INFINITE) & (values > high) ? values : high;
  }
  Extremes mine = {INFINITE, -INFINITE};
  for (int k = 0; k < VECTOR; k++) mine.low = min(mine.low, element(low, k)), mine.high = max(mine.high, element(high, k));
  mine = team_extremes(scratch, mine);
  extremes += 2 * ((i64)TILE_Y * TILES_X + TILE_X);
  if (LANE == 0) extremes[0] = mine.low, extremes[1] = mine.high;
}
