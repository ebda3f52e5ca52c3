// keys[a][i] orders point order[i], or point i, along axis `first_axis` + a: by its coordinate, or with
// a `cell` above 0, by its cell of that size. A point with an unusable coordinate sorts last, and is
// counted in unusable[tile]. A team takes TILE points.
#include "spatial/real.h"

KERNEL(axis_keys)(GLOBAL const REAL *restrict points, GLOBAL const int *restrict order,
                  GLOBAL KEY *restrict keys, GLOBAL u32 *restrict unusable, int count, int stride,
                  int first_axis, int axes, REAL cell) {
  SHARED int found;
  if (LANE == 0) found = 0;
  team_sync();

  const Bits sign = ~(~(Bits)0 >> 1);
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const int i = TILE_X * TILE + j;
    GLOBAL const Real *point = points + (i64)(order ? order[i] : i) * DIM;
    bool usable = 1;
    UNROLLED(axis, DIM) usable &= fabs(point[axis]) <= LARGEST_COORDINATE;
    if (!usable) shared_add(&found, 1);
    for (int a = 0; a < axes; a++) {
      const Real value = cell > 0 ? floor(point[first_axis + a] / cell) : point[first_axis + a];
      const Bits bits = value == 0 ? 0 : bits_of(value);  // -0 is +0
      keys[(i64)a * stride + i] = !usable ? ~(Bits)0 : bits & sign ? ~bits : bits | sign;
    }
  }
  team_sync();

  if (LANE == 0) unusable[TILE_X] = found;
}
