// Joint refinement on feature matches and projective point-to-plane ICP (Chen and Medioni 1992; Henry et al. 2012).
// Refits each set's best motion from RANSAC to its matches, by robust Gauss-Newton steps. With ICP, further steps
// also lay the view's cells on the frame's. The motion is found if it has `fewest` inliers.
#define VECTORIZED 1
#include "estimation/ransac/fits.h"
#include "pipelines/tracking/links/residuals.h"

#define MATCH_STEPS 4
#define ICP_STEPS 4
#define CELL_STEP 3  // all but the last ICP step take only every so-manyth cell

enum { INLIERS = EQUATIONS, MATCH_SUMS };

FUNC void add_match(Real *sum, MatchResidual r) {
  UNROLLED(k, 3) add_twist_equation(sum, r.point, row_of(r.along, k), dot3(row_of(r.along, k), r.gap), r.weight);
  sum[INLIERS] += only_if(r.is_inlier, real(1));
}

KERNEL(refit_motions)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const Fit *restrict fits,
                      GLOBAL const float *restrict views, GLOBAL const Request *restrict requests, GLOBAL Fitted *restrict fitted,
                      int fewest, Layout layout) {
  SHARED float strands[STRAND_SCRATCH(CELL_SUMS)], of_matches[MATCH_SUMS], of_cells[CELL_SUMS];
  const int count = counts[TILE_X], pitch = layout.capacity;
  GLOBAL Fitted *found = fitted + TILE_X;
  GLOBAL const Fit *kept = fits + (i64)TILE_X * KEPT, *best = kept;
  for (int k = 1; k < KEPT; k++) best = kept[k].subset_score > best->subset_score ? kept + k : best;
  if (best->subset_score < fewest + 1) {  // a rough motion scores 2 for each of its own three pairs, and about 1 for others
    if (LANE == 0) found->inliers = 0.0f, found->is_found = 0;
    return;
  }

  Motion m = motion_at(best->model);
  GLOBAL const float *matches = sets + (i64)TILE_X * MATCH_ROWS * pitch;
  const Grid view = grid_of(views, TILE_X, layout), frame = grid_of(views, TILES_X, layout);
  Real sum[CELL_SUMS];
  const int steps = MATCH_STEPS + (requests[TILE_X].method == WITH_ICP ? ICP_STEPS : 0);
  ROLLED for (int step = 0; step < steps; step++) {
    const int stride = step < steps - 1 ? CELL_STEP : 1, cells = step < MATCH_STEPS ? 0 : view.columns * view.rows;
    FOR_STRANDS(strand) {
      MatchResidual r;
      clear_sums(sum, MATCH_SUMS);
      ROLLED for (int i = strand; i < count; i += STRANDS) if (match_residual(&r, m, matches + i, pitch, layout.noise)) add_match(sum, r);
      store_strand(strands, strand, sum, MATCH_SUMS);
    }
    add_strands(of_matches, strands, MATCH_SUMS);
    FOR_STRANDS(strand) {
      CellResidual r;
      clear_sums(sum, CELL_SUMS);
      ROLLED for (int i = strand * stride; i < cells; i += STRANDS * stride)
        if (cell_residual(&r, m, view, i + WIDTH_RAMP * stride, cells, frame, layout.noise, 0.0f)) add_cell(sum, r);
      store_strand(strands, strand, sum, CELL_SUMS);
    }
    add_strands(of_cells, strands, CELL_SUMS);
    UNROLLED(s, CELL_SUMS) sum[s] = real(stride * of_cells[s]);
    damp_degenerate_directions(sum);
    UNROLLED(s, EQUATIONS) sum[s] += of_matches[s];
    if (LANE == 0) UNROLLED(i, TRIANGLE(6)) found->information[i] = real_at(sum[i], 0);
    Real twist[6];
    if (any_true(gauss_newton_step(sum, 6, twist))) m = after_twist(m, twist);  // else a direction is open, and m stays
  }
  if (LANE != 0) return;
  store_motion(found->motion, m);
  found->inliers = of_matches[INLIERS], found->is_found = of_matches[INLIERS] >= fewest;
}
