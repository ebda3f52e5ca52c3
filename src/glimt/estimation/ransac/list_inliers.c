// Decides what kind each pair is from its weights, and packs what the host wants. A team takes a pair.
// verdicts[pair] gets the kind, whether the fundamental matrix and the homography hold, and the numbers of matches
// and of inliers. In `lists`, the pairs follow one another, each with its matches and then as much room for its inliers.
#include "estimation/ransac/runs.h"
#include "estimation/ransac/weights.h"

enum { NONE, GENERAL, PLANAR };
#define MOSTLY_PLANAR 0.8f  // of the inliers, as in COLMAP

FUNC bool holds(GLOBAL const float *weight, int min_inliers, float least_evidence) {
  return weight[WEIGHT_INLIERS] >= (float)min_inliers && weight[WEIGHT_EVIDENCE] >= least_evidence;
}

KERNEL(list_inliers)(GLOBAL const float *restrict points, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                     GLOBAL const float *restrict weights, GLOBAL const i64 *restrict matches, GLOBAL i64 *restrict lists,
                     GLOBAL int *restrict verdicts, int most_rows, int pitch, int min_inliers, float least_evidence) {
  SHARED int scratch[TEAM_SCAN_SCRATCH], earlier_matches[1];
  const int pair = TILE_X, count = counts[pair];
  points += (i64)pair * 4 * pitch, matches += (i64)pair * most_rows;
  GLOBAL const float *plane = weights + (i64)pair * 3 * WEIGHT, *epipolar = plane + WEIGHT, *parallax = epipolar + WEIGHT;

  // The kind only needs depth to be likelier than not. If it is not, inliers off the plane are chance's.
  const bool has_h = holds(plane, min_inliers, least_evidence), has_depth = !has_h || parallax[WEIGHT_EVIDENCE] > 0.0f;
  const float trusted = epipolar[WEIGHT_INLIERS] - (has_depth ? 0.0f : parallax[WEIGHT_INLIERS]);
  const bool plane_suffices = has_h && plane[WEIGHT_INLIERS] > MOSTLY_PLANAR * trusted;
  const bool has_f = holds(epipolar, min_inliers, least_evidence) && (!plane_suffices || holds(parallax, 0, least_evidence));
  const int search = has_f ? FUNDAMENTAL : HOMOGRAPHY;
  SPLAT_MATRIX(m, plane + search * WEIGHT);

  if (LANE == 0) earlier_matches[0] = 0;
  team_sync();
  int earlier = 0;
  FOR_TEAM(other, pair) earlier += counts[other];
  shared_add(earlier_matches, earlier);
  const Run run = run_of_lane(has_f || has_h ? count : 0);
  int slot = sum_of_earlier_lanes(scratch, fitting_in(run, search, m, points, pitch, limits[pair]));
  team_sync();

  lists += 2 * (i64)earlier_matches[0];
  FOR_TEAM(i, count) lists[i] = matches[i];
  for (int i = run.first; i < run.end; i += VECTOR) {
    const Ints fits = fit_at(search, m, points + i, pitch, limits[pair]);
    for (int e = 0; e < VECTOR; e++) if (element(fits, e)) lists[count + slot++] = matches[i + e];
  }
  if (LANE == TEAM - 1) {
    verdicts += 5 * (i64)pair;
    verdicts[0] = has_f && has_depth && !plane_suffices ? GENERAL : has_h ? PLANAR : NONE;
    verdicts[1] = has_f, verdicts[2] = has_h, verdicts[3] = count, verdicts[4] = slot;
  }
}
