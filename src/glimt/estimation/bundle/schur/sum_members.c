// A product with a sparse matrix of ones: row u of `sums` adds up the rows members[starts[u]] to
// members[starts[u + 1] - 1] of `values`. Both have `columns` columns. A team takes TILE entries of `sums`.
#include "primitives/maths/real.h"

KERNEL(sum_members)(GLOBAL const REAL *restrict values, GLOBAL const int *restrict members, GLOBAL const int *restrict starts,
                    GLOBAL REAL *restrict sums, int columns, int count) {
  FOR_X(k, min(TILE, count - TILE_X * TILE)) {
    const int entry = TILE_X * TILE + k, row = entry / columns, column = entry % columns;
    Real sum = 0;
    for (int m = starts[row]; m < starts[row + 1]; m++) sum += values[(i64)members[m] * columns + column];
    sums[entry] = sum;
  }
}
