// One strip of a forward or a back substitution with the factor: STRIP unknowns from `first` on, a panel at a time.
//
// Every team solves the strip for itself, which saves a launch, and team 0 writes it to `solution`. Team t takes it out
// of the right side of the t-th strip that is still to come, and writes that to `rest`, which may be `given`.
// Values from `count` on are 0.
#include "primitives/maths/cholesky.h"

KERNEL(cholesky_solve)(GLOBAL const REAL *restrict factor, GLOBAL const REAL *given, GLOBAL REAL *rest, GLOBAL REAL *restrict solution,
                       i64 side, int count, int first, int is_forward) {
  SHARED REAL strip[STRIP], own[STRIP], solved[PANEL];
  const int own_first = first + (is_forward ? TILE_X : -TILE_X) * STRIP;
  const int length = min(STRIP, (int)side - first), own_length = TILE_X ? min(STRIP, (int)side - own_first) : 0;
  FOR_TEAM(i, length) strip[i] = first + i < count ? given[first + i] : 0;
  FOR_TEAM(i, own_length) own[i] = own_first + i < count ? given[own_first + i] : 0;
  for (int done = 0; done < length; done += PANEL) {
    const int top = is_forward ? done : length - PANEL - done;
    GLOBAL const REAL *rows = factor + (first + top) * side;
    team_sync();
    FOR_TEAM(i, PANEL) {
      Real sum = 0;
      UNROLLED(k, PANEL) sum = fma(rows[k * side + first + top + i], (is_forward ? k <= i : k >= i) ? strip[top + k] : 0, sum);
      solved[i] = sum;
      if (TILE_X == 0 && first + top + i < count) solution[first + top + i] = sum;
    }
    team_sync();
    const int later = is_forward ? top + PANEL : 0;
    FOR_TEAM(i, length - done - PANEL) {
      Real sum = strip[later + i];
      UNROLLED(k, PANEL) sum = fma(-rows[k * side + first + later + i], solved[k], sum);
      strip[later + i] = sum;
    }
    FOR_TEAM(i, own_length) {
      Real sum = own[i];
      UNROLLED(k, PANEL) sum = fma(-rows[k * side + own_first + i], solved[k], sum);
      own[i] = sum;
    }
  }
  FOR_TEAM(i, min(own_length, count - own_first)) rest[own_first + i] = own[i];
}
