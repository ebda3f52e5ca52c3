// Dense geometric and photometric verification, with a test for free-space violations.
// Weighs each link of at least `fewest` inliers against the two frames' whole images. Every cell of each
// is moved to the other, where it agrees with the depth seen there, is hidden, or conflicts: it would have
// hidden what was seen. A team takes the link to the slot of its number, and writes:
//
//   overlap        the share of the cells with depth that agree
//   conflict       the share of those that agree or conflict, that conflict; the worse of the two directions
//   correlation    of the agreeing cells' grey levels, normalised
//   depth          the inliers' mean depth
//   line_distance  about their distance from the line that fits them best, over their threshold
#include "pipelines/tracking/link.h"

enum { VALID, AGREE, CONFLICT = AGREE + 2, GRAYS = CONFLICT + 2, GRAY_SQUARES = GRAYS + 2, GRAY_PRODUCT = GRAY_SQUARES + 2,
       INLIERS, THRESHOLDS, POINTS, SQUARES = POINTS + 3, PRODUCTS = SQUARES + 3 };

#define GRAY_NOISE 4.0f  // a variance, added so that two blank walls correlate

FUNC void compare(float *sum, int side, GLOBAL const float *cell, Vec3 point, Grid other, float noise) {
  if (cell[CELL_POINT + 2] == 0.0f) return;
  sum[VALID] += 1.0f;
  GLOBAL const float *seen = cell_showing(other, point);
  if (!seen || seen[CELL_POINT + 2] == 0.0f) return;
  const float ahead = seen[CELL_POINT + 2] - point.z, tolerance = depth_tolerance(point.z, noise);
  if (ahead > tolerance) sum[CONFLICT + side] += 1.0f;
  if (fabs(ahead) > tolerance) return;
  const float own = cell[CELL_GRAY] - 128.0f, theirs = seen[CELL_GRAY] - 128.0f;
  sum[AGREE + side] += 1.0f, sum[GRAY_PRODUCT] += own * theirs;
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

KERNEL(check_links)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const float *restrict cells,
                    GLOBAL Link *restrict links, int slot, int pitch, int fewest, int columns,
                    int rows, float noise, Calibration calibration) {
  SHARED float strands[STRAND_SCRATCH(SUMS)], totals[SUMS];
  GLOBAL Link *link = links + TILE_X;
  if (link->inliers < fewest) return;
  const Motion m = motion_at(link->motion);
  const Grid view = grid_of(cells, TILE_X, columns, rows, calibration), frame = grid_of(cells, slot, columns, rows, calibration);
  FOR_STRANDS(strand) {
    float sum[SUMS];
    clear_sums(sum, SUMS);
    for (int i = strand; i < counts[TILE_X]; i += STRANDS) add_inlier(sum, m, sets + (i64)TILE_X * MATCH_ROWS * pitch + i, pitch);
    for (int i = strand; i < columns * rows; i += STRANDS) {
      GLOBAL const float *earlier = view.cells + i * CELL_FIELDS, *later = frame.cells + i * CELL_FIELDS;
      compare(sum, 0, earlier, moved(m, vec3_at(earlier + CELL_POINT, 1)), frame, noise);
      compare(sum, 1, later, moved_back(m, vec3_at(later + CELL_POINT, 1)), view, noise);
    }
    store_strand(strands, strand, sum, SUMS);
  }
  add_strands(totals, strands, SUMS);
  if (LANE != 0) return;

  const float agreeing = max(totals[AGREE] + totals[AGREE + 1], 1.0f), inliers = max(totals[INLIERS], 1.0f);
  float conflict = 0.0f, contrasts = 1.0f, trace = 1e-12f, minors = 0.0f, spread[3];
  UNROLLED(side, 2) {
    conflict = max(conflict, totals[CONFLICT + side] / max(totals[CONFLICT + side] + totals[AGREE + side], 1.0f));
    contrasts *= max(covariance(totals, GRAY_SQUARES + side, GRAYS + side, GRAYS + side, agreeing), 0.0f);
  }
  // Of a covariance whose largest eigenvalue dominates, minors / trace is the sum of the other two.
  UNROLLED(a, 3) spread[a] = covariance(totals, SQUARES + a, POINTS + a, POINTS + a, inliers);
  UNROLLED(a, 3) {
    const float mixed = covariance(totals, PRODUCTS + a, POINTS + a, POINTS + (a + 1) % 3, inliers);
    trace += spread[a], minors += spread[a] * spread[(a + 1) % 3] - mixed * mixed;
  }
  link->overlap = agreeing / max(totals[VALID], 1.0f), link->conflict = conflict;
  const float gray_covariance = covariance(totals, GRAY_PRODUCT, GRAYS, GRAYS + 1, agreeing);
  link->correlation = (gray_covariance + GRAY_NOISE) / (sqrt(contrasts) + GRAY_NOISE);
  link->depth = totals[POINTS + 2] / inliers;
  link->line_distance = sqrt(max(minors / trace, 0.0f) * inliers / max(totals[THRESHOLDS], 1e-12f));
}
