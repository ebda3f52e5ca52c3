// Lays out the matches between the new frame and each stored view as a set for RANSAC: the
// view's points are the sources, and the frame's the targets. `indices` has a row for each match: a
// feature of the frame and one of the view. A team takes the view of its number; the frame is the view after the last.
#include "pipelines/tracking/views/view.h"

// An inlier lies within so many standard deviations, and this share of its depth, which allows for a
// camera that is not well calibrated.
#define DEVIATIONS 3.0f
#define SLACK 0.01f

KERNEL(pair_points)(GLOBAL const float *restrict views, GLOBAL const int *restrict indices, GLOBAL const int *restrict counts,
                    GLOBAL float *restrict sets, GLOBAL float *restrict limits, Layout layout) {
  const int count = counts[TILE_X], pitch = layout.capacity;
  const float noise = layout.noise;
  GLOBAL const float *own = views + (i64)TILES_X * layout.pitch + layout.features;
  GLOBAL const float *other = views + (i64)TILE_X * layout.pitch + layout.features;
  GLOBAL const int *matches = indices + (i64)TILE_X * pitch * 2;
  if (LANE == 0) limits[TILE_X] = 1.0f;  // each match has a threshold of its own
  FOR_TEAM(i, (count + VECTOR - 1) / VECTOR * VECTOR) {
    GLOBAL float *out = sets + (i64)TILE_X * MATCH_ROWS * pitch + i;
    const int match = min(i, count - 1);
    GLOBAL const float *target = own + matches[2 * match] * FEATURE_FIELDS, *source = other + matches[2 * match + 1] * FEATURE_FIELDS;
    GLOBAL const float *previous = own + matches[2 * max(match - 1, 0)] * FEATURE_FIELDS;
    const Vec3 p = vec3_at(source + FEATURE_POINT, 1), q = vec3_at(target + FEATURE_POINT, 1);
    // A keypoint with several orientations gives adjacent matches of one point. Only the first counts.
    const bool is_spare = i >= count || (i > 0 && previous[FEATURE_POINT] == q.x && previous[FEATURE_POINT + 1] == q.y);
    const float across = source[FEATURE_VARIANCE] + target[FEATURE_VARIANCE], slack = SLACK * q.z;
    const float variance = across + depth_variance(p.z, noise) + depth_variance(q.z, noise);
    store_vec3(out + MATCH_SOURCE * pitch, pitch, p), store_vec3(out + MATCH_TARGET * pitch, pitch, q);
    out[MATCH_SQUARED_THRESHOLD * pitch] = is_spare ? bits_float(0x7fc00000) : DEVIATIONS * DEVIATIONS * variance + slack * slack;
    out[MATCH_VARIANCE * pitch] = across;
  }
}
