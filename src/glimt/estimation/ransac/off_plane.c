// Copies the matches that lie well off the best homography's plane, in order and in the layout of
// two_view.h. A team takes a pair.
#include "estimation/ransac/runs.h"

KERNEL(list_off_plane)(GLOBAL const float *restrict points, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                       GLOBAL const float *restrict fits, GLOBAL float *restrict off_points, GLOBAL int *restrict off_counts, int pitch) {
  SHARED int scratch[TEAM_SCAN_SCRATCH];
  const int pair = TILE_X;
  const float limit = OFF_PLANE * limits[pair];
  points += (i64)pair * 4 * pitch, off_points += (i64)pair * 4 * pitch;
  GLOBAL const float *plane = best_of(fits_of(fits, pair, HOMOGRAPHY));
  SPLAT_MATRIX(h, plane);
  const Run run = run_of_lane(counts[pair]);
  int slot = sum_of_earlier_lanes(scratch, run.end - run.first - fitting_in(run, HOMOGRAPHY, h, points, pitch, limit));
  for (int i = run.first; i < run.end; i += VECTOR) {
    const Ints is_on = fit_at(HOMOGRAPHY, h, points + i, pitch, limit);
    for (int e = 0; e < min(VECTOR, run.end - i); e++) if (!element(is_on, e)) {
      UNROLLED(k, 4) off_points[k * pitch + slot] = points[k * pitch + i + e];
      slot++;
    }
  }
  if (LANE == TEAM - 1) {
    off_counts[pair] = slot;
    for (int i = slot; i < padded(slot); i++) UNROLLED(k, 4) off_points[k * pitch + i] = NOT_A_NUMBER;
  }
}
