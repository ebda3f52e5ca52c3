// cholesky_panel.c for a team of one lane, with the same operations on each entry. It updates a tile in patches that
// fill the vector registers.
#include "primitives/maths/cholesky.h"

#define FOR_PATCHES(y, x) for (int y = 0; y < PANEL; y += PATCH_Y) for (int x = 0; x < PANEL; x += PATCH_X)
#define FOR_ENTRIES(y, x) UNROLLED(y, PATCH_Y) UNROLLED(x, PATCH_X)

// Writes the tile that starts at (top, left), less the products of the previous panel's rows.
FUNC void update_tile(REAL *tile, i64 stride, const REAL *matrix, const REAL *factor, i64 side, int panel, int top, int left) {
  FOR_PATCHES(down, across) {
    Real sums[PATCH_Y][PATCH_X];
    FOR_ENTRIES(y, x) sums[y][x] = matrix[(top + down + y) * side + left + across + x];
    for (int k = 0; k < (panel ? PANEL : 0); k++) {
      const REAL *row = factor + ((panel - 1) * PANEL + k) * side;
      FOR_ENTRIES(y, x) sums[y][x] = fma(-row[top + down + y], row[left + across + x], sums[y][x]);
    }
    FOR_ENTRIES(y, x) tile[(down + y) * stride + across + x] = sums[y][x];
  }
}

KERNEL(cholesky_panel_patches)(GLOBAL REAL *restrict matrix, GLOBAL REAL *restrict factor, i64 side, int panel) {
  const int top = (panel + TILE_Y) * PANEL, left = (panel + TILE_X) * PANEL;
  if (TILE_Y > 0) {
    if (left >= top) update_tile(matrix + top * side + left, side, matrix, factor, side, panel, top, left);
    return;
  }
  REAL rows[PANEL][2 * PANEL], gains[PANEL];  // the diagonal tile, and beside it the team's own
  ROLLED for (int own = 0; own < 2; own++) update_tile(rows[0] + own * PANEL, 2 * PANEL, matrix, factor, side, panel, top, own ? left : top);
  if (left == top) FOR_Y(y, PANEL) FOR_X(x, PANEL) rows[y][PANEL + x] = y == x;

  for (int k = 0; k < PANEL; k++) {
    const Real gain = -1 / rows[k][k];
    for (int y = k + 1; y < PANEL; y++) {
      const Real multiple = gain * rows[k][y];
      FOR_X(x, 2 * PANEL) rows[y][x] = fma(multiple, rows[k][x], rows[y][x]);
    }
    gains[k] = 1 / sqrt(rows[k][k]);
  }

  FOR_Y(y, PANEL) FOR_X(x, PANEL) {
    const int below = left == top && x > y ? x : y, across = x + y - below;
    factor[(top + y) * side + left + x] = gains[below] * rows[below][PANEL + across];
    if (left != top) factor[(left + y) * side + top + x] = gains[x] * rows[x][PANEL + y];
  }
}
