// Decides what kind each pair of photos is from its fits, and packs what the host wants. A team takes a pair.
// In `lists` the pairs follow one another, each with its matches and then as much room for its inliers.
#include "estimation/ransac/errors.h"
typedef int Sum;
#include "primitives/scan/team_scan.h"

enum { NONE, GENERAL, PLANAR };
typedef struct { int kind, has_fundamental, has_homography, matches, inliers; } Verdict;

#define MOSTLY_PLANAR 0.8f  // of the inliers, as in COLMAP

FUNC bool holds(GLOBAL const Fit *fit, int min_inliers, float least_evidence) {
  return fit->inliers >= (float)min_inliers && fit->evidence >= least_evidence;
}

FUNC Truth are_inliers(Mat3 m, bool is_fundamental, Match match, float limit) {
  if (is_fundamental) return is_within(sampson_error(m, match), limit) & 1;
  return is_within(transfer_error(mat_vec(m, match.source), match.target), limit) & 1;
}

KERNEL(list_inliers)(GLOBAL const float *restrict values, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                     GLOBAL const Fit *restrict fits, GLOBAL const i64 *restrict matches, GLOBAL i64 *restrict lists,
                     GLOBAL Verdict *restrict verdicts, int most, int pitch, int min_inliers, float least_evidence) {
  SHARED int scratch[TEAM_SCAN_SCRATCH], earlier_matches[1];
  const int pair = TILE_X, count = counts[pair];
  values += (i64)pair * ROWS * pitch, matches += (i64)pair * most;
  GLOBAL const Fit *epipolar = fits + 2 * pair, *parallax = epipolar + 1, *plane = fits + 2 * TILES_X + pair;

  // The kind only needs depth to be likelier than not. If it is not, inliers off the plane are chance's.
  const bool has_h = holds(plane, min_inliers, least_evidence), has_depth = !has_h || parallax->evidence > 0.0f;
  const float trusted = epipolar->inliers - (has_depth ? 0.0f : parallax->inliers);
  const bool plane_suffices = has_h && plane->inliers > MOSTLY_PLANAR * trusted;
  const bool has_f = holds(epipolar, min_inliers, least_evidence) && (!plane_suffices || holds(parallax, 0, least_evidence));
  const Mat3 m = model_in(*(has_f ? epipolar : plane)).matrix;

  if (LANE == 0) earlier_matches[0] = 0;
  team_sync();
  int earlier = 0, found = 0;
  FOR_TEAM(other, pair) earlier += counts[other];
  shared_add(earlier_matches, earlier);
  const int tested = has_f || has_h ? count : 0, first = span_start(LANE, tested), end = span_start(LANE + 1, tested);
  for (int i = first; i < end; i += WIDTH) found += total_of(are_inliers(m, has_f, matches_at(values + i, pitch), limits[pair]));
  int slot = sum_of_earlier_lanes(scratch, found);
  team_sync();

  lists += 2 * (i64)earlier_matches[0];
  FOR_TEAM(i, count) lists[i] = matches[i];
  for (int i = first; i < end; i += WIDTH) {
    const Truth is_inlier = are_inliers(m, has_f, matches_at(values + i, pitch), limits[pair]);
    for (int e = 0; e < WIDTH; e++) if (real_at(is_inlier, e)) lists[count + slot++] = matches[i + e];
  }
  if (LANE == TEAM - 1) {
    const Verdict verdict = {has_f && has_depth && !plane_suffices ? GENERAL : has_h ? PLANAR : NONE, has_f, has_h, count, slot};
    verdicts[pair] = verdict;
  }
}
