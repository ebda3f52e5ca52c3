// Applies a rigid motion, given as a 3 x 4 matrix, to the points. A team takes TILE of them.
#include "geometry/motion.h"

KERNEL(transform_points)(GLOBAL const REAL *restrict points, GLOBAL const REAL *restrict matrix, GLOBAL REAL *restrict result, int count) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const i64 first = (i64)(TILE_X * TILE + j) * 3;
    store_vec3(result + first, 1, moved(motion_at(matrix), vec3_at(points + first, 1)));
  }
}
