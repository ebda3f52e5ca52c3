// The damped reduced system, as cholesky_panel.c takes it. `folded` is H with its rows already summed into
// those of the `count` unknowns; here its columns are, and the transpose is added. A team makes a tile.
#include "primitives/maths/cholesky.h"

FUNC Real sum_columns(GLOBAL const REAL *row, GLOBAL const int *members, GLOBAL const int *starts, int unknown) {
  Real sum = 0;
  for (int m = starts[unknown]; m < starts[unknown + 1]; m++) sum += row[members[m]];
  return sum;
}

KERNEL(assemble_system)(GLOBAL const REAL *restrict folded, GLOBAL const int *restrict members, GLOBAL const int *restrict starts,
                        GLOBAL const REAL *restrict diagonal, GLOBAL REAL *restrict matrix, i64 columns, int count, REAL damping) {
  if (TILE_X < TILE_Y) return;
  FOR_Y(y, PANEL) FOR_X(x, PANEL) {
    const int u = TILE_Y * PANEL + y, v = TILE_X * PANEL + x;
    Real entry = 0;
    if (u < count && v < count) entry = sum_columns(folded + u * columns, members, starts, v) + sum_columns(folded + v * columns, members, starts, u);
    if (u == v) entry += u < count && diagonal[u] > 0 ? damping * diagonal[u] : 1;  // 1 holds what nothing depends on
    matrix[(i64)u * TILES_X * PANEL + v] = entry;
  }
}
