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
#define VECTORIZED 1
#include "pipelines/tracking/links/link.h"

enum { VALID, AGREE, CONFLICT = AGREE + 2, GRAYS = CONFLICT + 2, GRAY_SQUARES = GRAYS + 2, GRAY_PRODUCT = GRAY_SQUARES + 2,
       COLORED, DEPTHS, INLIERS, THRESHOLDS, POINTS, SQUARES = POINTS + 3, PRODUCTS = SQUARES + 3 };

#define GRAY_NOISE 4.0f  // a variance, added so that two blank walls correlate

// `point` is a cell's, moved to the other frame.
FUNC void compare(Real *sum, int side, Truth is_valid, Real gray, Vec3 point, Grid other, float noise) {
  Cell seen;
  Truth is_seen = cell_showing(&seen, other, point, is_valid);
  is_seen &= seen.point.z != 0.0f;
  const Real ahead = seen.point.z - point.z, tolerance = depth_tolerance(point.z, noise);
  const Truth agrees = is_seen & (fabs(ahead) <= tolerance), is_colored = agrees & (gray != NO_GRAY) & (seen.gray != NO_GRAY);
  sum[VALID] += only_if(is_valid, real(1)), sum[CONFLICT + side] += only_if(is_seen & (ahead > tolerance), real(1));
  sum[AGREE + side] += only_if(agrees, real(1)), sum[DEPTHS] += only_if(agrees, point.z);
  const Real own = only_if(is_colored, gray - 128.0f), theirs = only_if(is_colored, seen.gray - 128.0f);
  sum[COLORED] += only_if(is_colored, real(1)), sum[GRAY_PRODUCT] += own * theirs;
  sum[GRAYS + side] += own, sum[GRAY_SQUARES + side] += own * own;
  sum[GRAYS + 1 - side] += theirs, sum[GRAY_SQUARES + 1 - side] += theirs * theirs;
}

FUNC void add_inlier(Real *sum, Motion m, GLOBAL const float *match, int pitch) {
  const Vec3 target = match_points(match, MATCH_TARGET, pitch), gap = sub3(moved(m, match_points(match, MATCH_SOURCE, pitch)), target);
  const Real threshold = load_reals(match + MATCH_SQUARED_THRESHOLD * pitch);
  const Truth is_inlier = squared3(gap) < threshold;
  const Real at[3] = {only_if(is_inlier, target.x), only_if(is_inlier, target.y), only_if(is_inlier, target.z)};
  sum[INLIERS] += only_if(is_inlier, real(1)), sum[THRESHOLDS] += only_if(is_inlier, threshold);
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
    Real sum[SUMS];
    clear_sums(sum, SUMS);
    for (int i = strand; i < count; i += STRANDS) add_inlier(sum, m, sets + (i64)TILE_X * MATCH_ROWS * pitch + i, pitch);
    for (int i = strand; i < cells; i += STRANDS) {
      const Index index = min(i + WIDTH_RAMP, (Index)(cells - 1));
      const Truth is_inside = i + WIDTH_RAMP < cells;
      const Cell earlier = cell_at(view, index), later = cell_at(frame, index);
      compare(sum, 0, is_inside & (earlier.point.z != 0.0f), earlier.gray, moved(m, earlier.point), frame, noise);
      compare(sum, 1, is_inside & (later.point.z != 0.0f), later.gray, moved_back(m, later.point), view, noise);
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
