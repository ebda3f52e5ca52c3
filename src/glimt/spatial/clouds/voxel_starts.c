// starts[i] is 1 if point order[i] lies in another cell than the one before it. A team takes TILE points.
#include "spatial/real.h"

KERNEL(voxel_starts)(GLOBAL const REAL *restrict points, GLOBAL const int *restrict order,
                     GLOBAL int *restrict starts, int count, REAL cell) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const int i = TILE_X * TILE + j;
    GLOBAL const Real *point = points + (i64)order[i] * DIM, *previous = points + (i64)order[max(i - 1, 0)] * DIM;
    bool differs = i == 0;
    UNROLLED(axis, DIM) differs |= floor(point[axis] / cell) != floor(previous[axis] / cell);
    starts[i] = differs;
  }
}
