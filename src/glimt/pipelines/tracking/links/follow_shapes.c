// Tracking by depth alone: coarse-to-fine projective point-to-plane ICP, with a test for degeneracy (Gelfand et al. 2003).
// From each request's guess, lays the view's cells on the frame's.
// The motion is found if the steps settle, and the cells that then fit closely hold all six directions.
#include "pipelines/tracking/links/residuals.h"

#define STEPS 20
#define FIRST_SLACK 0.3f     // of the depth
#define SLACK_DECAY 0.7f     // with each step
#define STEADYING 0.0005f    // as a relief: keeps a step from running off along an open direction
#define CLOSE 3.0f           // standard deviations
#define FEWEST_CLOSE 0.05f   // of the cells
#define SETTLED 0.002f       // the last step, in radians

enum { CLOSE_CELLS = TRIANGLE(6) };  // in the test, where the gradient would be

// Noise tilts the normals of a flat wall, which would pass for relief. So this multiplies a cell's row of the Jacobian
// not by itself, but by that with the normal of a neighbour whose pixels are others. Their noise then averages out.
FUNC void add_relief(float *sum, CellResidual r, Motion m, Grid view, int index, float noise) {
  const float residual = dot3(r.along, r.gap);
  if (residual * residual > CLOSE * CLOSE * 2.0f * cell_variance(r.point, noise)) return;
  sum[CLOSE_CELLS] += 1.0f;
  if (index % view.columns + 2 >= view.columns || index / view.columns + 1 >= view.rows) return;
  const Vec3 beside = rotated(m, cell_at(view, index + view.columns + 2).normal);
  if (!(dot3(beside, r.along) > 0.8f)) return;
  // ((a + b)^2 - (a - b)^2) / 4 is the symmetric part of a b'.
  add_twist_equation(sum, r.point, add3(r.along, beside), 0.0f, 0.25f);
  add_twist_equation(sum, r.point, sub3(r.along, beside), 0.0f, -0.25f);
  add_spread(sum + POINTS, r.point, 1.0f);
}

KERNEL(follow_shapes)(GLOBAL const float *restrict views, GLOBAL const Request *restrict requests,
                      GLOBAL Fitted *restrict fitted, Layout layout) {
  SHARED float strands[STRAND_SCRATCH(CELL_SUMS)], totals[CELL_SUMS];
  GLOBAL Fitted *found = fitted + TILE_X;
  if (requests[TILE_X].method != BY_SHAPE) return;

  Motion m = motion_at(requests[TILE_X].guess);
  const Grid view = grid_of(views, TILE_X, layout), frame = grid_of(views, TILES_X, layout);
  const int cells = view.columns * view.rows;
  float sum[CELL_SUMS], threshold[EQUATIONS], slack = FIRST_SLACK, last_step = INFINITE;
  bool holds = 0;
  ROLLED for (int step = 0; step <= STEPS; step++, slack *= SLACK_DECAY) {  // the last round is the test
    FOR_STRANDS(strand) {
      CellResidual r;
      clear_sums(sum, CELL_SUMS);
      ROLLED for (int i = strand; i < cells; i += STRANDS) {
        if (!cell_residual(&r, m, view, i, cells, frame, layout.noise, slack)) continue;
        if (step < STEPS) add_cell(sum, r);
        else add_relief(sum, r, m, view, i, layout.noise);
      }
      store_strand(strands, strand, sum, CELL_SUMS);
    }
    add_strands(totals, strands, CELL_SUMS);
    UNROLLED(s, CELL_SUMS) sum[s] = totals[s];
    const bool is_enough = sum[CLOSE_CELLS] >= FEWEST_CLOSE * cells;
    const float depth = sqrt(sum[SQUARES] / (sum[LOWER(3, 3)] + sum[LOWER(4, 4)] + sum[LOWER(5, 5)]));
    if (LANE == 0 && step < STEPS) UNROLLED(i, TRIANGLE(6)) found->information[i] = sum[i];
    relief_threshold(threshold, sum, step < STEPS ? STEADYING : -LEAST_RELIEF);
    UNROLLED(i, TRIANGLE(6)) sum[i] += threshold[i];
    float twist[6];
    const bool is_definite = gauss_newton_step(sum, 6, twist);
    if (is_definite && step < STEPS) {
      m = after_twist(m, twist);
      last_step = length3(vec3_at(twist, 1)) + length3(vec3_at(twist + 3, 1)) / depth;
    }
    holds = is_definite && is_enough && last_step < SETTLED;
  }
  if (LANE != 0) return;
  store_motion(found->motion, m);
  found->inliers = 0.0f, found->is_found = holds;
}
