// Joint refinement on feature matches and projective point-to-plane ICP (Chen and Medioni 1992; Henry et al. 2012).
// Refits each set's best motion from RANSAC to its matches, by robust Gauss-Newton steps. Further steps, `icp_steps`
// of them, also lay the view's cells on the frame's. It writes the link's motion and information, and its inliers,
// which are its strength if there are `fewest`.
#include "estimation/ransac/fits.h"
#include "pipelines/tracking/links/residuals.h"

#define MATCH_STEPS 4

enum { INLIERS = EQUATIONS, MATCH_SUMS };

FUNC void add_match(float *sum, MatchResidual r) {
  UNROLLED(k, 3) add_twist_equation(sum, r.point, row_of(r.along, k), dot3(row_of(r.along, k), r.gap), r.weight);
  sum[INLIERS] += r.is_inlier ? 1.0f : 0.0f;
}

KERNEL(refit_motions)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const Fit *restrict fits,
                      GLOBAL const float *restrict views, GLOBAL Measurement *restrict measurements, int fewest, int icp_steps,
                      Layout layout) {
  SHARED float strands[STRAND_SCRATCH(CELL_SUMS)], of_matches[MATCH_SUMS], of_cells[CELL_SUMS];
  const int count = counts[TILE_X], pitch = layout.capacity;
  GLOBAL Measurement *found = measurements + TILE_X;
  GLOBAL const Fit *kept = fits + (i64)TILE_X * KEPT, *best = kept;
  for (int k = 1; k < KEPT; k++) best = kept[k].subset_score > best->subset_score ? kept + k : best;
  if (best->subset_score < fewest + 1) {  // a rough motion scores 2 for each of its own three pairs, and about 1 for others
    if (LANE == 0) found->inliers = found->link.strength = 0.0f;
    return;
  }

  Motion m = motion_at(best->model);
  GLOBAL const float *matches = sets + (i64)TILE_X * MATCH_ROWS * pitch;
  const Grid view = grid_of(views, TILE_X, layout), frame = grid_of(views, TILES_X, layout);
  float sum[CELL_SUMS];
  ROLLED for (int step = 0; step < MATCH_STEPS + icp_steps; step++) {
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
      ROLLED for (int i = strand; i < (step < MATCH_STEPS ? 0 : view.columns * view.rows); i += STRANDS)
        if (cell_residual(&r, m, view.cells + i * CELL_FIELDS, frame, layout.noise, 0.0f)) add_cell(sum, r);
      store_strand(strands, strand, sum, CELL_SUMS);
    }
    add_strands(of_cells, strands, CELL_SUMS);
    UNROLLED(s, CELL_SUMS) sum[s] = of_cells[s];
    damp_degenerate_directions(sum);
    UNROLLED(s, EQUATIONS) sum[s] += of_matches[s];
    if (LANE == 0) UNROLLED(i, TRIANGLE(6)) found->link.information[i] = sum[i];
    float twist[6];
    if (gauss_newton_step(sum, 6, twist)) m = after_twist(m, twist);  // else a direction is open, and m stays
  }
  if (LANE != 0) return;
  store_motion(found->link.motion, m);
  found->inliers = of_matches[INLIERS], found->link.strength = of_matches[INLIERS] >= fewest ? of_matches[INLIERS] : 0.0f;
}
