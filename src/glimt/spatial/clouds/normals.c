// The unit normal of the plane (in 2-D, the line) that best fits each point's neighbours, turned towards
// the viewpoint. A row of `neighbors` lists k of them, padded with `count`. Where they do not span a
// plane, the normal is NaN. A team takes TILE points.
#include "primitives/maths/eigen.h"

KERNEL(fit_normals)(GLOBAL const REAL *restrict points, GLOBAL const int *restrict neighbors,
                    GLOBAL REAL *restrict normals, int count, int k, REAL view_x,
                    REAL view_y, REAL view_z) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const i64 row = TILE_X * TILE + j;
    // Measured from the point itself, the sums lose nothing to a far-away origin.
    Real own[DIM], sum[DIM], spread[DIM * DIM], axes[DIM * DIM];
    UNROLLED(a, DIM) {
      own[a] = points[row * DIM + a], sum[a] = 0;
      UNROLLED(b, DIM) spread[a * DIM + b] = 0;
    }
    int found = 0;
    for (; found < k && neighbors[row * k + found] < count; found++) {
      Real step[DIM];
      UNROLLED(a, DIM) sum[a] += step[a] = points[(i64)neighbors[row * k + found] * DIM + a] - own[a];
      UNROLLED(a, DIM) UNROLLED(b, DIM) spread[a * DIM + b] += step[a] * step[b];
    }
    Real trace = 0;
    UNROLLED(a, DIM) UNROLLED(b, DIM) spread[a * DIM + b] -= sum[a] * sum[b] / found;
    UNROLLED(a, DIM) trace += spread[a * DIM + a];
    UNROLLED(a, DIM) UNROLLED(b, DIM) spread[a * DIM + b] /= trace;
    diagonalize(spread, axes, DIM);

    const Real view[3] = {view_x, view_y, view_z};
    Real normal[DIM], least = INFINITE, facing = 0;
    int spanned = 0;
    UNROLLED(a, DIM) {
      spanned += spread[a * DIM + a] > 16 * EPSILON;
      if (a == 0 || spread[a * DIM + a] < least) {
        least = spread[a * DIM + a];
        UNROLLED(b, DIM) normal[b] = axes[a * DIM + b];
      }
    }
    UNROLLED(a, DIM) facing += normal[a] * (view[a] - own[a]);
    const bool exists = found >= DIM && spanned >= DIM - 1;
    UNROLLED(a, DIM) normals[row * DIM + a] = !exists ? NOT_A_NUMBER : facing < 0 ? -normal[a] : normal[a];
  }
}
