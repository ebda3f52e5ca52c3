// Self-calibration: how each link depends on the terms of sensor.h, and what it says about them.
// A team adds up one link's parts from linearize_links.c, and writes:
//
//   sensitivity  how the best motion changes with each term, so that the host can correct the link at any later time
//   evidence     the terms' equations with the motion eliminated (their Schur complement)
#include "pipelines/tracking/links/derivatives.h"

// The motion's equations, with one term's column in the place of the gradient.
FUNC void add_column(float *sum, IN_SHARED const float *totals, int term) {
  UNROLLED(i, TRIANGLE(6)) sum[i] += totals[i];
  UNROLLED(a, 6) sum[TRIANGLE(6) + a] += totals[LOWER(6 + term, a)];
}

KERNEL(differentiate_links)(GLOBAL const float *restrict parts, GLOBAL const Fitted *restrict fitted, GLOBAL Derivatives *restrict derivatives) {
  SHARED float of_matches[SUMS], of_cells[SUMS];
  GLOBAL Derivatives *found = derivatives + TILE_X;
  const bool has_matches = fitted[TILE_X].is_found && fitted[TILE_X].inliers > 0.0f;
  FOR_TEAM(s, SUMS) {
    GLOBAL const float *own = parts + TILE_X * PARTS * SUMS + s;
    float total = 0.0f;
    UNROLLED(part, PARTS - 1) total += own[(part + 1) * SUMS];
    of_matches[s] = own[0], of_cells[s] = total;
  }
  team_sync();
  FOR_TEAM(term, TERMS) {
    // The motion responds as refit_motions.c fitted it: with the cells' weak directions damped.
    float sum[CELL_SUMS], twist[6];
    clear_sums(sum, CELL_SUMS);
    add_column(sum, of_cells, term);
    UNROLLED(s, 4) sum[POINTS + s] = of_cells[SPREAD + s];
    if (has_matches) damp_degenerate_directions(sum);
    add_column(sum, of_matches, term);
    bool is_definite = gauss_newton_step(sum, 6, twist);
    UNROLLED(a, 6) found->sensitivity[a * TERMS + term] = is_definite && fabs(twist[a]) < 6e4f ? twist[a] : 0.0f;  // float16 holds no more

    clear_sums(sum, EQUATIONS);
    add_column(sum, of_cells, term), add_column(sum, of_matches, term);
    is_definite = gauss_newton_step(sum, 6, twist);
    for (int other = 0; other <= TERMS; other++) {  // the gradient is stored as one more row
      float entry = of_cells[SYMMETRIC(6 + term, 6 + other)] + of_matches[SYMMETRIC(6 + term, 6 + other)];
      UNROLLED(a, 6) entry = fma(of_cells[LOWER(6 + other, a)] + of_matches[LOWER(6 + other, a)], twist[a], entry);
      found->evidence[term * (TERMS + 1) + other] = is_definite ? entry : 0.0f;
    }
  }
}
