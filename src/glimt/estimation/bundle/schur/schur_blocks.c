// Half of the Schur complement, H, such that S = H + H'. It is a matrix of blocks, `across` of them to a row.
// A team makes block (TILE_Y, TILE_X) from its pairs of observations, later[p] and earlier[p] for p from
// starts[block] on. It stages BATCH pairs at a time, and each entry adds them up in order.
#include "estimation/bundle/schur/equations.h"

#define OWN ((BLOCK * BLOCK + TEAM - 1) / TEAM)  // entries a lane

KERNEL(schur_blocks)(GLOBAL const Equations *restrict equations, GLOBAL const PointFactor *restrict factors, GLOBAL const int *restrict point_of,
                     GLOBAL const int *restrict later, GLOBAL const int *restrict earlier, GLOBAL const i64 *restrict starts,
                     GLOBAL REAL *restrict blocks, int across) {
  SHARED REAL couplings[BATCH * ROWS][ROWS], left[BATCH * ROWS][BLOCK], right[BATCH * ROWS][BLOCK];
  const i64 block = (i64)TILE_Y * across + TILE_X, end = starts[block + 1];
  Real sums[OWN];
  UNROLLED(k, OWN) sums[k] = 0;
  for (i64 first = starts[block]; first < end; first += BATCH) {
    const int rows = ROWS * (int)min((i64)BATCH, end - first);
    FOR_TEAM(i, rows) {
      const int a = later[first + i / ROWS], b = earlier[first + i / ROWS], row = i % ROWS;
      const Vec3 solved = solve_point(factors[point_of[a]], point_row(equations + a, row));
      UNROLLED(column, ROWS) couplings[i][column] = coupling(solved, equations + b, row, column, a == b);
    }
    team_sync();  // which also ends the reading of the last batch
    FOR_TEAM(i, rows / ROWS * BLOCK) {
      const int pair = i / BLOCK, k = i % BLOCK;
      GLOBAL const Equations *a = equations + later[first + pair], *b = equations + earlier[first + pair];
      UNROLLED(row, ROWS) {
        Real sum = 0;
        UNROLLED(column, ROWS) sum = fma(couplings[pair * ROWS + row][column], b->of_photo[column][k], sum);
        left[pair * ROWS + row][k] = a->of_photo[row][k], right[pair * ROWS + row][k] = sum;
      }
    }
    team_sync();
    UNROLLED(k, OWN) {
      const int entry = min(k * TEAM + LANE, BLOCK * BLOCK - 1);
      for (int i = 0; i < rows; i++) sums[k] = fma(left[i][entry / BLOCK], right[i][entry % BLOCK], sums[k]);
    }
  }
  UNROLLED(k, OWN) {
    const int entry = k * TEAM + LANE;
    if (entry < BLOCK * BLOCK) blocks[(((i64)TILE_Y * BLOCK + entry / BLOCK) * across + TILE_X) * BLOCK + entry % BLOCK] = sums[k];
  }
}
