// Copies the matches that lie well off the best homography's plane, in order, to a set of their own. One more
// row holds each one's squared transfer error, in shares of the limit. A team takes a set.
#include "estimation/ransac/errors.h"
typedef int Sum;
#include "primitives/scan/team_scan.h"

FUNC Fraction plane_error(Mat3 h, Match match) { return transfer_error(mat_vec(h, match.source), match.target); }

KERNEL(list_off_plane)(GLOBAL const float *restrict values, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                       GLOBAL const Fit *restrict planes, GLOBAL float *restrict off_values, GLOBAL int *restrict off_counts, int pitch) {
  SHARED int scratch[TEAM_SCAN_SCRATCH];
  const int set = TILE_X, first = span_start(LANE, counts[set]), end = span_start(LANE + 1, counts[set]);
  const Mat3 h = model_in(*best_of(planes, set)).matrix;
  values += (i64)set * ROWS * pitch, off_values += (i64)set * (ROWS + 1) * pitch;
  int off = end - first;
  for (int i = first; i < end; i += WIDTH) off -= total_of(is_within(plane_error(h, matches_at(values + i, pitch)), OFF_PLANE * limits[set]) & 1);
  int slot = sum_of_earlier_lanes(scratch, off);
  for (int i = first; i < end; i += WIDTH) {
    const Fraction error = plane_error(h, matches_at(values + i, pitch));
    const Truth is_on = is_within(error, OFF_PLANE * limits[set]);
    const Real share = error.over / (error.under * limits[set]);
    for (int e = 0; e < min(WIDTH, end - i); e++) if (!real_at(is_on, e)) {
      UNROLLED(row, ROWS) off_values[row * pitch + slot] = values[row * pitch + i + e];
      off_values[ROWS * pitch + slot++] = real_at(share, e);
    }
  }
  if (LANE == TEAM - 1) {
    off_counts[set] = slot;
    for (int i = slot; i < padded(slot); i++) UNROLLED(row, ROWS + 1) off_values[row * pitch + i] = real_at(NOT_A_NUMBER, 0);
  }
}
