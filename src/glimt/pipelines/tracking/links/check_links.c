// Dense geometric and photometric verification, with a test for free-space violations.
// Weighs each link against the two frames' whole images. Every cell of each
// is moved to the other, where it agrees with the depth seen there, is hidden, or conflicts: it would have
// hidden what was seen. It writes:
//
//   overlap        the share of the cells with depth that agree
//   conflict       the share of those that agree or conflict, that conflict; the worse of the two directions
//   correlation    of the agreeing cells' grey levels, normalised
//   contrast       the standard deviation of those levels; the lower of the two frames'
//   depth          the inliers' mean depth, or without any the agreeing cells'
//   line_distance  about their distance from the line that fits them best, over their threshold
#include "pipelines/tracking/links/link.h"

enum { VALID, AGREE, CONFLICT = AGREE + 2, GRAYS = CONFLICT + 2, GRAY_SQUARES = GRAYS + 2, GRAY_PRODUCT = GRAY_SQUARES + 2,
       COLORED, DEPTHS, INLIERS, THRESHOLDS, POINTS, SQUARES = POINTS + 3, PRODUCTS = SQUARES + 3 };

#define GRAY_NOISE 4.0f  // a variance, added so that two blank walls correlate

FUNC void compare(float *sum, int side, GLOBAL const float *cell, Vec3 point, Grid other, float noise) {
  if (cell[CELL_POINT + 2] == 0.0f) return;
  sum[VALID] += 1.0f;
  GLOBAL const float *seen = cell_showing(other, point);
  if (!seen || seen[CELL_POINT + 2] == 0.0f) return;
  const float ahead = seen[CELL_POINT + 2] - point.z, tolerance = depth_tolerance(point.z, noise);
  if (ahead > tolerance) sum[CONFLICT + side] += 1.0f;
  if (fabs(ahead) > tolerance) return;
  sum[AGREE + side] += 1.0f, sum[DEPTHS] += point.z;
  if (cell[CELL_GRAY] == NO_GRAY || seen[CELL_GRAY] == NO_GRAY) return;
  const float own = cell[CELL_GRAY] - 128.0f, theirs = seen[CELL_GRAY] - 128.0f;
  sum[COLORED] += 1.0f, sum[GRAY_PRODUCT] += own * theirs;
  sum[GRAYS + side] += own, sum[GRAY_SQUARES + side] += own * own;
  sum[GRAYS + 1 - side] += theirs, sum[GRAY_SQUARES + 1 - side] += theirs * theirs;
}

FUNC void add_inlier(float *sum, Motion m, GLOBAL const float *match, int pitch) {
  const Vec3 p = vec3_at(match + MATCH_TARGET * pitch, pitch), gap = sub3(moved(m, vec3_at(match + MATCH_SOURCE * pitch, pitch)), p);
  if (!(dot3(gap, gap) < match[MATCH_SQUARED_THRESHOLD * pitch])) return;
  const float at[3] = {p.x, p.y, p.z};
  sum[INLIERS] += 1.0f, sum[THRESHOLDS] += match[MATCH_SQUARED_THRESHOLD * pitch];
  UNROLLED(a, 3) sum[POINTS + a] += at[a], sum[SQUARES + a] += at[a] * at[a], sum[PRODUCTS + a] += at[a] * at[(a + 1) % 3];
}

FUNC float covariance(IN_SHARED const float *totals, int product, int first, int second, float count) {
  return (totals[product] - totals[first] * totals[second] / count) / count;
}

KERNEL(check_links)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const float *restrict views,
                    GLOBAL const Fitted *restrict fitted, GLOBAL Comparison *restrict comparisons, Layout layout) {
  SHARED float strands[STRAND_SCRATCH(SUMS)], totals[SUMS];
  GLOBAL Comparison *found = comparisons + TILE_X;
  const bool is_link = fitted[TILE_X].is_found, has_matches = is_link && fitted[TILE_X].inliers > 0.0f;
  const int pitch = layout.capacity, count = has_matches ? counts[TILE_X] : 0, cells = is_link ? layout.columns * layout.rows : 0;
  const float noise = layout.noise;
  const Motion m = motion_at(fitted[TILE_X].motion);
  const Grid view = grid_of(views, TILE_X, layout), frame = grid_of(views, TILES_X, layout);
  FOR_STRANDS(strand) {
    float sum[SUMS];
    clear_sums(sum, SUMS);
    for (int i = strand; i < count; i += STRANDS) add_inlier(sum, m, sets + (i64)TILE_X * MATCH_ROWS * pitch + i, pitch);
    for (int i = strand; i < cells; i += STRANDS) {
      GLOBAL const float *earlier = view.cells + i * CELL_FIELDS, *later = frame.cells + i * CELL_FIELDS;
      compare(sum, 0, earlier, moved(m, vec3_at(earlier + CELL_POINT, 1)), frame, noise);
      compare(sum, 1, later, moved_back(m, vec3_at(later + CELL_POINT, 1)), view, noise);
    }
    store_strand(strands, strand, sum, SUMS);
  }
  add_strands(totals, strands, SUMS);
  if (LANE != 0) return;

  const float agreeing = max(totals[AGREE] + totals[AGREE + 1], 1.0f), inliers = max(totals[INLIERS], 1.0f);
  const float colored = max(totals[COLORED], 1.0f);
  float conflict = 0.0f, variances[2], trace = 1e-12f, minors = 0.0f, spread[3];
  UNROLLED(side, 2) {
    conflict = max(conflict, totals[CONFLICT + side] / max(totals[CONFLICT + side] + totals[AGREE + side], 1.0f));
    variances[side] = max(covariance(totals, GRAY_SQUARES + side, GRAYS + side, GRAYS + side, colored), 0.0f);
  }
  // Of a covariance whose largest eigenvalue dominates, minors / trace is the sum of the other two.
  UNROLLED(a, 3) spread[a] = covariance(totals, SQUARES + a, POINTS + a, POINTS + a, inliers);
  UNROLLED(a, 3) {
    const float mixed = covariance(totals, PRODUCTS + a, POINTS + a, POINTS + (a + 1) % 3, inliers);
    trace += spread[a], minors += spread[a] * spread[(a + 1) % 3] - mixed * mixed;
  }
  found->overlap = agreeing / max(totals[VALID], 1.0f), found->conflict = conflict;
  const float gray_covariance = covariance(totals, GRAY_PRODUCT, GRAYS, GRAYS + 1, colored);
  found->correlation = (gray_covariance + GRAY_NOISE) / (sqrt(variances[0] * variances[1]) + GRAY_NOISE);
  found->contrast = sqrt(min(variances[0], variances[1]));
  found->depth = has_matches ? totals[POINTS + 2] / inliers : totals[DEPTHS] / agreeing;
  found->line_distance = sqrt(max(minors / trace, 0.0f) * inliers / max(totals[THRESHOLDS], 1e-12f));
}
