// One step of a right-looking Cholesky factorization: takes panel - 1 out of the rest of `matrix`, and makes
// `panel` of the factor. Only the tiles on and above the diagonal are read.
//
// A team takes tile (panel + TILE_Y, panel + TILE_X), and a lane keeps RUN entries of one of its columns in registers.
// Each team of the first row factors the diagonal tile for itself, which saves a launch. A matrix that is not positive
// definite gives NaN or infinity.
#include "primitives/maths/cholesky.h"

#define RUN (PANEL / TEAM_Y)  // TEAM_X is PANEL

KERNEL(cholesky_panel)(GLOBAL REAL *restrict matrix, GLOBAL REAL *restrict factor, i64 side, int panel) {
  // Two tiles side by side, in the columns from `top` and from `left`. The padding spreads a column over the banks.
  SHARED REAL rows[PANEL][2 * PANEL + 2], gains[PANEL];
  const int top = (panel + TILE_Y) * PANEL, left = (panel + TILE_X) * PANEL, x = LANE_X, first = LANE_Y * RUN;
  const bool is_in_panel = TILE_Y == 0, is_needed = left >= top, has_previous = is_needed && panel > 0;
  Real diagonal[RUN], own[RUN];
  UNROLLED(j, RUN) {
    const int y = first + j;
    diagonal[j] = is_in_panel ? matrix[(top + y) * side + top + x] : 0;
    own[j] = is_needed ? matrix[(top + y) * side + left + x] : 0;
    if (has_previous) {
      GLOBAL const REAL *previous = factor + ((panel - 1) * PANEL + y) * side;
      rows[y][x] = previous[top + x], rows[y][PANEL + x] = previous[left + x];
    }
  }
  team_sync();

  for (int k = 0; k < (has_previous ? PANEL : 0); k++) UNROLLED(j, RUN) {
    own[j] = fma(-rows[k][first + j], rows[k][PANEL + x], own[j]);
    if (is_in_panel) diagonal[j] = fma(-rows[k][first + j], rows[k][x], diagonal[j]);
  }
  if (is_needed && !is_in_panel) UNROLLED(j, RUN) matrix[(top + first + j) * side + left + x] = own[j];
  // Eliminating the identity in place of its own tile gives the diagonal's team the inverse.
  if (left == top) UNROLLED(j, RUN) own[j] = first + j == x;
  team_sync();  // the previous panel has been read

  // Row k is final when step k begins, and has a place of its own, so one barrier a step is enough.
  for (int k = 0; k < (is_in_panel ? PANEL : 0); k++) {
    UNROLLED(j, RUN) if (first + j == k) rows[k][x] = diagonal[j], rows[k][PANEL + x] = own[j];
    team_sync();
    const Real gain = -1 / rows[k][k];
    UNROLLED(j, RUN) {
      const Real multiple = gain * rows[k][first + j];  // of no use for the rows that are final
      diagonal[j] = fma(multiple, rows[k][x], diagonal[j]);
      own[j] = fma(multiple, rows[k][PANEL + x], own[j]);
    }
  }
  if (is_in_panel) FOR_TEAM(y, PANEL) gains[y] = 1 / sqrt(rows[y][y]);
  team_sync();

  if (is_in_panel) FOR_Y(y, PANEL) {
    const int below = left == top && x > y ? x : y, across = x + y - below;
    factor[(top + y) * side + left + x] = gains[below] * rows[below][PANEL + across];
    if (left != top) factor[(left + y) * side + top + x] = gains[x] * rows[x][PANEL + y];
  }
}
