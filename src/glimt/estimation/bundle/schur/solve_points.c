// Back substitution: each point's step u = V^-1 sum A' (residual - J x), given the photos' steps x.
// gains[TILE_X] gets the fall in cost that the linear model predicts for the team's TILE points.
// Without `gains` the residuals count as 0, which is the first half of a product with the Schur complement.
#include "estimation/bundle/schur/equations.h"
#include "primitives/maths/team_sums.h"

KERNEL(solve_points)(GLOBAL const Equations *restrict equations, GLOBAL const int *restrict tracks, GLOBAL const int *restrict photo_of,
                     GLOBAL const PointFactor *restrict factors, GLOBAL const REAL *restrict photo_steps, GLOBAL REAL *restrict point_steps,
                     GLOBAL REAL *restrict gains, int count) {
  SHARED REAL strands[STRAND_SCRATCH(1)], total[1];
  FOR_STRANDS(strand) {
    Real gain = 0;
    for (i64 point = TILE_X * TILE + strand; point < min((TILE_X + 1) * TILE, count); point += STRANDS) {
      Vec3 pull = zero3();
      for (int i = tracks[point]; i < tracks[point + 1]; i++) UNROLLED(row, ROWS) {
        const Real residual = gains ? equations[i].residual[row] : 0;
        const Real change = photo_change(equations + i, row, photo_steps + (i64)photo_of[i] * BLOCK);
        pull = add_scaled3(pull, residual - change, point_row(equations + i, row));
        gain = fma(change, 2 * residual - change, gain);
      }
      const Vec3 step = solve_point(factors[point], pull);
      store_vec3(point_steps + 3 * point, 1, step);
      gain += dot3(step, add_scaled3(pull, factors[point].damping, step));
    }
    store_strand(strands, strand, &gain, 1);
  }
  add_strands(total, strands, 1);
  if (gains && LANE == 0) gains[TILE_X] = total[0] / 2;
}
