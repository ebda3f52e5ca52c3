// Looks up the positions of each pair's matches, and lays them out as two_view.h says. frames[pair] gets
// what undoes that: the centres of the sources and of the targets, and the scale. A team takes a pair.
// A match with a position that is not finite becomes NaN, which fits nothing.
#include "estimation/ransac/two_view.h"

#define FARTHEST 1e9f

// An int that orders as the float does, and its own inverse.
FUNC int ordered(int bits) { return bits ^ (bits >> 31 & LARGEST_INT); }

FUNC bool look_up(float *match, GLOBAL const float *xy, GLOBAL const int *range, GLOBAL const int *indices) {
  bool is_finite = 1;
  UNROLLED(k, 4) {
    match[k] = xy[2 * ((i64)range[k & 2] + indices[k / 2]) + k % 2];
    is_finite = is_finite && fabs(match[k]) < FARTHEST;
  }
  return is_finite;
}

KERNEL(gather_matches)(GLOBAL const float *restrict xy, GLOBAL const int *restrict ranges, GLOBAL const int *restrict indices,
                       GLOBAL const int *restrict counts, GLOBAL float *restrict points, GLOBAL float *restrict limits,
                       GLOBAL float *restrict frames, int most_rows, int pitch, float threshold) {
  SHARED int bounds[8];  // the highest of each coordinate, then of its negative
  const int pair = TILE_X, count = counts[pair];
  ranges += 4 * (i64)pair, indices += (i64)pair * most_rows * 2, points += (i64)pair * 4 * pitch;
  FOR_TEAM(k, 8) bounds[k] = ordered(float_bits(-FARTHEST));
  team_sync();

  float match[4];
  int highest[8];
  UNROLLED(k, 8) highest[k] = -LARGEST_INT;
  FOR_TEAM(i, count) if (look_up(match, xy, ranges, indices + 2 * i))
    UNROLLED(k, 8) highest[k] = max(highest[k], ordered(float_bits(k < 4 ? match[k % 4] : -match[k % 4])));
  if (LANE < count) UNROLLED(k, 8) shared_max(bounds + k, highest[k]);
  team_sync();

  float centre[4], reach = threshold;
  UNROLLED(k, 4) {
    const float high = bits_float(ordered(bounds[k])), low = -bits_float(ordered(bounds[4 + k]));
    centre[k] = 0.5f * (low + high), reach = max(reach, 0.5f * (high - low));
  }
  const float scale = 1.5f / reach;
  FOR_TEAM(i, padded(count)) {
    const bool is_real = i < count && look_up(match, xy, ranges, indices + 2 * i);
    UNROLLED(k, 4) points[k * pitch + i] = is_real ? (match[k] - centre[k]) * scale : NOT_A_NUMBER;
  }
  if (LANE == 0) {
    UNROLLED(k, 5) frames[5 * (i64)pair + k] = k < 4 ? centre[k % 4] : scale;
    limits[pair] = (threshold * scale) * (threshold * scale);
  }
}
