// The equations of global positioning: each observation says in which direction its point lies from its photo.
// A photo's block is its centre. A team takes TILE observations, and costs[TILE_X] gets half their robust sum.
//
// The error is the chord from that direction to the point's, which is about their angle. With `is_linear` it is
// the distance from the point to the place 1 along the direction: a rough problem, but a convex one.
#include "estimation/bundle/schur/equations.h"
#include "primitives/maths/losses.h"
#include "primitives/maths/team_sums.h"

KERNEL(linearize_direction)(GLOBAL const REAL *restrict centers, GLOBAL const REAL *restrict points, GLOBAL const int *restrict photo_of,
                            GLOBAL const int *restrict point_of, GLOBAL const REAL *restrict directions, GLOBAL Equations *restrict equations,
                            GLOBAL REAL *restrict costs, int count, int is_linear, int loss, REAL scale, REAL stiffness) {
  SHARED REAL strands[STRAND_SCRATCH(1)], total[1];
  const Real per_square = 1 / (scale * scale);
  FOR_STRANDS(strand) {
    Real cost = 0;
    for (i64 i = TILE_X * TILE + strand; i < min((TILE_X + 1) * TILE, count); i += STRANDS) {
      const Vec3 lever = sub3(vec3_at(points + 3 * (i64)point_of[i], 1), vec3_at(centers + 3 * (i64)photo_of[i], 1));
      const Vec3 direction = vec3_at(directions + 3 * i, 1);
      const Real nearness = is_linear ? 1 : 1 / sqrt(squared3(lever) + real(1e-200));
      const Vec3 ray = scale3(lever, nearness), error = sub3(direction, ray);
      const Real squared = squared3(error) * per_square, weight = sqrt(robust_weight(loss, squared));
      cost += robust_loss(loss, squared);

      // Along the ray the error does not change. There the equation only resists a change of the distance, by
      // `stiffness`: the linear model holds only while that change is a small share of it.
      const Real freedom = is_linear ? 0 : 1 - stiffness / weight;
      const Vec3 residual = is_linear ? error : add_scaled3(error, -dot3(error, ray), ray);
      store_vec3(equations[i].residual, 1, scale3(residual, weight));
      UNROLLED(row, ROWS) {
        const Vec3 along = scale3(add_scaled3(axis3(row), -freedom * component(ray, row), ray), weight * nearness);
        store_vec3(equations[i].of_point[row], 1, along);
        store_vec3(equations[i].of_photo[row], 1, scale3(along, -1));
      }
    }
    store_strand(strands, strand, &cost, 1);
  }
  add_strands(total, strands, 1);
  if (LANE == 0) costs[TILE_X] = total[0] * scale * scale / 2;
}
