// The edges of BINS equal bins, a power of two, between the extremes of plane TILE_X, which come in `parts`.
// The last edge is the float after the greatest value, so that its bin includes it.
#include "image/segment/thresholds/extremes.h"

KERNEL(even_edges)(GLOBAL const float *restrict extremes, GLOBAL float *restrict edges, int parts) {
  SHARED float scratch[2 * TEAM];
  extremes += (i64)TILE_X * parts * 2;
  Extremes found = {INFINITE, -INFINITE};
  FOR_X(k, parts) found.low = min(found.low, extremes[2 * k]), found.high = max(found.high, extremes[2 * k + 1]);
  found = team_extremes(scratch, found, TEAM);

  const bool is_empty = found.low > found.high;
  const float low = is_empty ? 0.0f : found.low + 0.0f, high = is_empty ? 0.0f : found.high + 0.0f;  // neither is -0
  const float step = high * (1.0f / BINS) - low * (1.0f / BINS);  // high - low could overflow
  FOR_X(k, BINS + 1) edges[(i64)TILE_X * (BINS + 1) + k] = k < BINS ? min(fma((float)k, step, low), high) : next_float(high, 1);
}
