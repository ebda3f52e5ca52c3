// One strip of a forward or a back substitution with the factor: STRIP unknowns from `first` on, a panel at a time.
//
// Every team solves the strip for itself, which saves a launch, and team 0 writes it to `solution`. Team t takes it out
// of the right side of the t-th strip that is still to come, and writes that to `rest`, which may be `given`.
// Values from `count` on are 0.
#include "primitives/maths/cholesky.h"

// The team's values are the strip's, and from STRIP on those of its own. On a GPU, lane i has value i, and loads its
// column of the panel before the barriers. Otherwise the compiler would wait for each entry in turn.
#if TEAM == 1
#define FOR_VALUES(i, start, end) for (int i = start; i < (end); i++)
#define ENTRY(k, column) rows[(k) * side + (column)]
#else
#define FOR_VALUES(i, start, end) for (int i = LANE, once = 1; once && i >= (start) && i < (end); once = 0)
#define ENTRY(k, column) entries[k]
#endif

KERNEL(cholesky_solve)(GLOBAL const REAL *restrict factor, GLOBAL const REAL *given, GLOBAL REAL *rest, GLOBAL REAL *restrict solution,
                       i64 side, int count, int first, int is_forward) {
  SHARED REAL values[2 * STRIP], solved[PANEL];
  const int own = first + (is_forward ? TILE_X : -TILE_X) * STRIP - STRIP;  // own + i is the column of value i
  const int length = min(STRIP, (int)side - first), own_end = TILE_X ? min(2 * STRIP, (int)side - own) : 0;
  FOR_VALUES(i, 0, length) values[i] = first + i < count ? given[first + i] : 0;
  FOR_VALUES(i, STRIP, own_end) values[i] = own + i < count ? given[own + i] : 0;
  for (int done = 0; done < length; done += PANEL) {
    const int top = is_forward ? done : length - PANEL - done;
    GLOBAL const REAL *rows = factor + (first + top) * side;
#if TEAM > 1
    Real entries[PANEL];
    UNROLLED(k, PANEL) entries[k] = rows[k * side + min((LANE < STRIP ? first : own) + LANE, (int)side - 1)];
#endif
    team_sync();
    FOR_VALUES(i, top, top + PANEL) {
      Real sum = 0;
      UNROLLED(k, PANEL) sum = fma(ENTRY(k, first + i), (is_forward ? top + k <= i : top + k >= i) ? values[top + k] : 0, sum);
      solved[i - top] = sum;
      if (TILE_X == 0 && first + i < count) solution[first + i] = sum;
    }
    team_sync();
    ROLLED for (int is_own = 0; is_own < 2; is_own++) {
      FOR_VALUES(i, is_own ? STRIP : is_forward ? top + PANEL : 0, is_own ? own_end : is_forward ? length : top) {
        Real sum = values[i];
        UNROLLED(k, PANEL) sum = fma(-ENTRY(k, (is_own ? own : first) + i), solved[k], sum);
        values[i] = sum;
      }
    }
  }
  FOR_VALUES(i, STRIP, min(own_end, count - own)) rest[own + i] = values[i];
}
