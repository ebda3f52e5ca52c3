// The block-Jacobi preconditioner. A team inverts the damped diagonal block of one group of unknowns, from
// groups[TILE_X] to groups[TILE_X + 1], by Gauss-Jordan elimination. They all belong to the same photos.
// `blocks` has the diagonal blocks of H. Row u of `inverses` gets unknown u's row of its group's inverse.
#include "primitives/maths/real.h"

KERNEL(invert_blocks)(GLOBAL const REAL *restrict blocks, GLOBAL const int *restrict members, GLOBAL const int *restrict starts,
                      GLOBAL const int *restrict groups, GLOBAL const REAL *restrict diagonal, GLOBAL REAL *restrict inverses, REAL damping) {
  SHARED REAL turns[2][BLOCK * BLOCK];  // each step reads one and writes the other
  const int first = groups[TILE_X], size = groups[TILE_X + 1] - first;
  FOR_TEAM(i, size * size) {
    const int u = first + i / size, v = first + i % size;
    Real sum = 0;
    for (int m = 0; m < starts[u + 1] - starts[u]; m++) {
      const i64 row = members[starts[u] + m], column = members[starts[v] + m];
      sum += blocks[row * BLOCK + column % BLOCK] + blocks[column * BLOCK + row % BLOCK];
    }
    turns[0][i] = u != v ? sum : diagonal[u] > 0 ? fma(damping, diagonal[u], sum) : 1;
  }
  team_sync();
  for (int k = 0; k < size; k++) {
    IN_SHARED const REAL *a = turns[k % 2];
    FOR_TEAM(i, size * size) {
      const int y = i / size, x = i % size;
      const Real in_row = (x == k ? 1 : a[k * size + x]) / a[k * size + k];
      turns[1 - k % 2][i] = y == k ? in_row : fma(-a[y * size + k], in_row, x == k ? 0 : a[i]);
    }
    team_sync();
  }
  FOR_TEAM(i, size * size) inverses[(i64)(first + i / size) * BLOCK + i % size] = turns[size % 2][i];
}
