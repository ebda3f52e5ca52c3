// One step of a right-looking Cholesky factorization: takes panel - 1 out of the rest of `matrix`, and makes
// `panel` of the factor. Only the tiles on and above the diagonal are read.
//
// A team takes tile (panel + TILE_Y, panel + TILE_X). Each team of the first row factors the diagonal tile for
// itself, which saves a launch. A matrix that is not positive definite gives NaN or infinity.
#include "primitives/maths/cholesky.h"

#define PATCHES_X (PANEL / PATCH_X)
// A GPU's lanes interleave their columns, and the CPU's patch is one run that fills vector registers.
#define PATCH_COLUMN(patch, x) (TEAM == 1 ? (patch) % PATCHES_X * PATCH_X + (x) : (patch) % PATCHES_X + (x) * PATCHES_X)
#define PATCH_ROW(patch, y) ((patch) / PATCHES_X * PATCH_Y + (y))
#define FOR_PATCHES(patch) FOR_TEAM(patch, PATCHES_X * (PANEL / PATCH_Y))
#define FOR_ENTRIES(y, x) UNROLLED(y, PATCH_Y) UNROLLED(x, PATCH_X)

// A patch of the tile that starts at (top, left), less the products of the previous panel's rows.
FUNC void update_patch(Real *sums, GLOBAL const REAL *matrix, GLOBAL const REAL *factor, i64 side, int panel, int top, int left, int patch) {
  FOR_ENTRIES(y, x) sums[y * PATCH_X + x] = matrix[(top + PATCH_ROW(patch, y)) * side + left + PATCH_COLUMN(patch, x)];
  if (panel == 0) return;
  for (int k = 0; k < PANEL; k++) {
    GLOBAL const REAL *row = factor + ((panel - 1) * PANEL + k) * side;
    FOR_ENTRIES(y, x) sums[y * PATCH_X + x] = fma(-row[top + PATCH_ROW(patch, y)], row[left + PATCH_COLUMN(patch, x)], sums[y * PATCH_X + x]);
  }
}

KERNEL(cholesky_panel)(GLOBAL REAL *restrict matrix, GLOBAL REAL *restrict factor, i64 side, int panel) {
  SHARED REAL rows[PANEL][2 * PANEL], gains[PANEL];  // the diagonal tile, and beside it the team's own
  const int top = (panel + TILE_Y) * PANEL, left = (panel + TILE_X) * PANEL;
  const bool is_in_panel = TILE_Y == 0;
  Real sums[PATCH_Y * PATCH_X];
  if (is_in_panel) {
    FOR_PATCHES(patch) ROLLED for (int own = 0; own < 2; own++) {
      update_patch(sums, matrix, factor, side, panel, top, own ? left : top, patch);
      // Eliminating the identity in place of its own tile gives the diagonal's team the inverse.
      if (own && left == top) FOR_ENTRIES(y, x) sums[y * PATCH_X + x] = PATCH_ROW(patch, y) == PATCH_COLUMN(patch, x);
      FOR_ENTRIES(y, x) rows[PATCH_ROW(patch, y)][own * PANEL + PATCH_COLUMN(patch, x)] = sums[y * PATCH_X + x];
    }
  } else if (left >= top) {
    FOR_PATCHES(patch) {
      update_patch(sums, matrix, factor, side, panel, top, left, patch);
      FOR_ENTRIES(y, x) matrix[(top + PATCH_ROW(patch, y)) * side + left + PATCH_COLUMN(patch, x)] = sums[y * PATCH_X + x];
    }
  }
  team_sync();

  // Step k reads row k and changes only the rows below it, so one barrier a step is enough.
  for (int k = 0; k < (is_in_panel ? PANEL : 0); k++) {
    const Real gain = -1 / rows[k][k];
    for (int y = k + 1 + LANE_Y; y < PANEL; y += TEAM_Y) {
      const Real multiple = gain * rows[k][y];
      FOR_X(x, 2 * PANEL) rows[y][x] = fma(multiple, rows[k][x], rows[y][x]);
    }
    team_sync();
  }
  if (is_in_panel) FOR_TEAM(y, PANEL) gains[y] = 1 / sqrt(rows[y][y]);
  team_sync();

  if (is_in_panel) FOR_Y(y, PANEL) FOR_X(x, PANEL) {
    const int below = left == top && x > y ? x : y, across = x + y - below;
    factor[(top + y) * side + left + x] = gains[below] * rows[below][PANEL + across];
    if (left != top) factor[(left + y) * side + top + x] = gains[x] * rows[x][PANEL + y];
  }
}
