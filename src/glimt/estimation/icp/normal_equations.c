// The sums of one Gauss-Newton step of ICP, for a turn about `centre` followed by a shift. Point i of
// `points` is paired with target[partners[i]], unless that index is `targets`. With `normals`, a pair's
// residual is its gap along the partner's normal, and otherwise the whole gap. residuals[i] gets its
// size, or NaN.
//
// A team sums STRANDS * RUN points to one row of `sums`. The row's layout is the enum's; pairing.py reads it.
#include "geometry/motion.h"
#include "primitives/maths/losses.h"
#include "primitives/maths/team_sums.h"

enum { WEIGHT = EQUATION_SUMS(6), PAIRS, SQUARED_GAP, SQUARED_RESIDUAL, SQUARED_ARM, ARM, SUMS = ARM + 3 };

KERNEL(icp_sums)(GLOBAL const REAL *restrict points, GLOBAL const REAL *restrict target,
                 GLOBAL const REAL *restrict normals, GLOBAL const int *restrict partners,
                 GLOBAL REAL *restrict residuals, GLOBAL REAL *restrict sums, int count,
                 int targets, int loss, REAL scale, REAL centre_x, REAL centre_y,
                 REAL centre_z) {
  SHARED REAL strands[STRAND_SCRATCH(SUMS)], totals[SUMS];
  FOR_STRANDS(strand) {
    Real sum[SUMS];
    clear_sums(sum, SUMS);
    ROLLED for (int step = 0; step < RUN; step++) {
      const i64 i = (TILE_X * RUN + step) * STRANDS + strand;
      if (i >= count) break;
      residuals[i] = NOT_A_NUMBER;
      const i64 partner = partners[i];
      if (partner >= targets) continue;
      const Vec3 point = vec3_at(points + 3 * i, 1), arm = sub3(point, vec3(centre_x, centre_y, centre_z));
      const Vec3 gap = sub3(point, vec3_at(target + 3 * partner, 1));
      const Vec3 given = normals ? vec3_at(normals + 3 * partner, 1) : axis3(0), normal = unit3(given);
      if (!(length3(given) > 0 && is_finite(length3(given)))) continue;
      const Real residual = normals ? fabs(dot3(gap, normal)) : length3(gap);
      const Real weight = robust_weight(loss, (residual / scale) * (residual / scale));
      ROLLED for (int equation = 0; equation < (normals ? 1 : 3); equation++) {
        const Vec3 along = normals ? normal : axis3(equation);
        add_twist_equation(sum, arm, along, dot3(gap, along), weight);
      }
      residuals[i] = residual;
      sum[WEIGHT] += weight, sum[PAIRS] += 1;
      sum[SQUARED_GAP] += squared3(gap), sum[SQUARED_RESIDUAL] += weight * residual * residual;
      sum[SQUARED_ARM] += squared3(arm);
      UNROLLED(a, 3) sum[ARM + a] += component(arm, a);
    }
    store_strand(strands, strand, sum, SUMS);
  }
  add_strands(totals, strands, SUMS);
  FOR_TEAM(s, SUMS) sums[(i64)TILE_X * SUMS + s] = totals[s];
}
