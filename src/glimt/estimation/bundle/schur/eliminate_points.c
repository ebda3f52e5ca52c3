// Factors each point's damped normal equations, and finds its step were no photo to move.
// A lane takes a point, whose observations are tracks[point] to tracks[point + 1].
#include "estimation/bundle/schur/equations.h"
#include "primitives/maths/normal_equations.h"

KERNEL(eliminate_points)(GLOBAL const Equations *restrict equations, GLOBAL const int *restrict tracks, GLOBAL const u8 *restrict is_fixed,
                         GLOBAL PointFactor *restrict factors, GLOBAL REAL *restrict point_steps, int count, REAL damping) {
  FOR_X(k, min(TILE, count - TILE_X * TILE)) {
    const i64 point = TILE_X * TILE + k;
    Real v[EQUATION_SUMS(3)] = {0};
    for (int i = tracks[point]; i < tracks[point + 1]; i++) UNROLLED(row, ROWS) {
      const Vec3 a = point_row(equations + i, row);
      const Real values[3] = {a.x, a.y, a.z};
      add_equation(v, 3, values, equations[i].residual[row], 1);
    }

    // The same damping on each axis, so that the world's axes do not matter.
    const Real added = damping * (v[LOWER(0, 0)] + v[LOWER(1, 1)] + v[LOWER(2, 2)]) / 3;
    PointFactor f = {0, 0, 0, 0, 0, 0, 0};
    if (added > 0 && !is_fixed[point]) {
      f.damping = added;
      f.xx = 1 / sqrt(v[LOWER(0, 0)] + added);
      const Real yx = v[LOWER(1, 0)] * f.xx, zx = v[LOWER(2, 0)] * f.xx;
      f.yy = 1 / sqrt(v[LOWER(1, 1)] + added - yx * yx);
      const Real zy = (v[LOWER(2, 1)] - zx * yx) * f.yy;
      f.zz = 1 / sqrt(v[LOWER(2, 2)] + added - zx * zx - zy * zy);
      f.yx = -yx * f.xx * f.yy, f.zy = -zy * f.yy * f.zz, f.zx = -(zx * f.xx + zy * f.yx) * f.zz;
    }
    factors[point] = f;
    store_vec3(point_steps + 3 * point, 1, solve_point(f, vec3_at(v + TRIANGLE(3), 1)));
  }
}
