// Solves L L' x = b by forward and back substitution, a panel at a time. `b` has `count` values, and the rest
// count as 0. One team does it all, in `scratch`, where each value stays with one lane, since a barrier does
// not order global memory.
#include "primitives/maths/cholesky.h"

// Each i from `first` to `end` goes to lane i % TEAM.
#define FOR_OWN(i, first, end) for (int i = (first) + (LANE + TEAM - (first) % TEAM) % TEAM; i < (end); i += TEAM)

KERNEL(cholesky_solve)(GLOBAL const REAL *restrict factor, GLOBAL const REAL *restrict b, GLOBAL REAL *restrict scratch,
                       GLOBAL REAL *restrict x, int side, int count) {
  SHARED REAL given[PANEL], solved[PANEL];
  FOR_TEAM(i, side) scratch[i] = i < count ? b[i] : 0;
  const int panels = side / PANEL;
  for (int turn = 0; turn < 2 * panels; turn++) {
    const bool is_forward = turn < panels;
    const int top = (is_forward ? turn : 2 * panels - 1 - turn) * PANEL;
    GLOBAL const REAL *rows = factor + (i64)top * side;
    FOR_OWN(i, top, top + PANEL) given[i - top] = scratch[i];
    team_sync();
    FOR_OWN(i, top, top + PANEL) {
      Real sum = 0;
      UNROLLED(k, PANEL) sum = fma(rows[(i64)k * side + i], (is_forward ? top + k <= i : top + k >= i) ? given[k] : 0, sum);
      scratch[i] = solved[i - top] = sum;
    }
    team_sync();
    FOR_OWN(i, is_forward ? top + PANEL : 0, is_forward ? side : top) {
      Real sum = scratch[i];
      UNROLLED(k, PANEL) sum = fma(-rows[(i64)k * side + i], solved[k], sum);
      scratch[i] = sum;
    }
  }
  FOR_TEAM(i, count) x[i] = scratch[i];
}
