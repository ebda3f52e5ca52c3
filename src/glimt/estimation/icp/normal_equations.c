// The sums of one Gauss-Newton step of ICP, for a turn about `centre` followed by a shift. Point i of
// `points` is paired with target[partners[i]], unless that index is `targets`. With `normals`, a pair's
// residual is its gap along the partner's normal, and otherwise the whole gap. residuals[i] gets its
// size, or NaN.
//
// With `own_normals` too, which are those of `points`, the matrix is the cross Hessian: in each product of
// two Jacobians, one has the partner's normal and the other the point's own.
//
// A team sums STRANDS * RUN points to one row of `sums`. The row's layout is the enum's; correspondences.py reads it.
#include "geometry/motion.h"
#include "primitives/maths/losses.h"
#include "primitives/maths/team_sums.h"

enum { WEIGHT = EQUATION_SUMS(6), PAIRS, SQUARED_GAP, SQUARED_RESIDUAL, SQUARED_ARM, ARM, SUMS = ARM + 3 };

// A normal has no sign, so this gives it that of `other`. One that could not be estimated becomes zeros.
FUNC Vec3 facing(Vec3 normal, Vec3 other) {
  const Real cosine = dot3(normal, other);
  return select3(is_finite(cosine), scale3(normal, cosine < 0 ? real(-1) : real(1)), zero3());
}

KERNEL(icp_sums)(GLOBAL const REAL *restrict points, GLOBAL const REAL *restrict target,
                 GLOBAL const REAL *restrict normals, GLOBAL const REAL *restrict own_normals,
                 GLOBAL const int *restrict partners, GLOBAL REAL *restrict residuals, GLOBAL REAL *restrict sums,
                 int count, int targets, int loss, REAL scale, REAL centre_x, REAL centre_y, REAL centre_z) {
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
      const Vec3 own = own_normals ? facing(vec3_at(own_normals + 3 * i, 1), normal) : zero3();
      ROLLED for (int equation = 0; equation < (own_normals ? 2 : normals ? 1 : 3); equation++) {
        // (a + b)(a + b)' - (a - b)(a - b)' is four times the symmetric part of a b'.
        const Real sign = 1 - 2 * equation;
        const Vec3 along = own_normals ? add_scaled3(normal, sign, own) : normals ? normal : axis3(equation);
        add_twist_equation(sum, arm, along, dot3(gap, along), own_normals ? sign * weight / 4 : weight);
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
