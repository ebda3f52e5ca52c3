// The sums of one Gauss-Newton step of ICP, for a turn about `centre` followed by a shift. Point i of
// `moved` is paired with target[partners[i]], unless that index is `targets`. With `normals`, a pair's
// residual is its gap along the partner's normal, and otherwise the whole gap. residuals[i] gets its
// size, or NaN.
//
// A team sums RUNS runs of RUN points to one row of `sums`, in an order that its size does not change.
// The row's layout is the enum's; pairing.py reads it.
#include "spatial/real.h"

enum { HESSIAN = 0, GRADIENT = 21, WEIGHT = 27, PAIRS, SQUARED_GAP, SQUARED_RESIDUAL, SQUARED_ARM, ARM, SUMS = ARM + 3 };
enum { UNWEIGHTED, HUBER, CAUCHY, TUKEY };

FUNC Real weight_of(int loss, Real ratio) {
  const Real taper = max(1 - ratio * ratio, (Real)0);
  if (loss == HUBER) return 1 / max(ratio, (Real)1);
  if (loss == CAUCHY) return 1 / (1 + ratio * ratio);
  return loss == TUKEY ? taper * taper : 1;
}

FUNC Real dot3(const Real *a, const Real *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// Adds the equation that closes the gap along one direction.
FUNC void add_equation(Real *sum, const Real *arm, const Real *gap, const Real *along, Real weight) {
  Real row[6];
  UNROLLED(a, 3) {
    row[a] = arm[(a + 1) % 3] * along[(a + 2) % 3] - arm[(a + 2) % 3] * along[(a + 1) % 3];
    row[3 + a] = along[a];
  }
  UNROLLED(a, 6) {
    UNROLLED(b, 6) if (b <= a) sum[HESSIAN + a * (a + 1) / 2 + b] += weight * row[a] * row[b];
    sum[GRADIENT + a] += weight * row[a] * dot3(gap, along);
  }
}

KERNEL(icp_sums)(GLOBAL const COORDINATE *restrict moved, GLOBAL const COORDINATE *restrict target,
                 GLOBAL const COORDINATE *restrict normals, GLOBAL const int *restrict partners,
                 GLOBAL COORDINATE *restrict residuals, GLOBAL COORDINATE *restrict sums, int count,
                 int targets, int loss, COORDINATE scale, COORDINATE centre_x, COORDINATE centre_y,
                 COORDINATE centre_z) {
  SHARED Real of_runs[RUNS * SUMS];
  const Real centre[3] = {centre_x, centre_y, centre_z};
  FOR_TEAM(run, RUNS) {
    Real sum[SUMS];
    UNROLLED(s, SUMS) sum[s] = 0;
    ROLLED for (int step = 0; step < RUN; step++) {
      const i64 i = (TILE_X * RUN + step) * RUNS + run;
      if (i >= count) break;
      residuals[i] = NOT_A_NUMBER;
      const i64 partner = partners[i];
      if (partner >= targets) continue;
      Real arm[3], gap[3], normal[3];
      UNROLLED(a, 3) {
        arm[a] = moved[3 * i + a] - centre[a], gap[a] = moved[3 * i + a] - target[3 * partner + a];
        normal[a] = normals ? normals[3 * partner + a] : 1;
      }
      const Real length = sqrt(dot3(normal, normal));
      if (!(length > 0 && length <= LARGEST_REAL)) continue;
      UNROLLED(a, 3) normal[a] /= length;
      const Real residual = normals ? fabs(dot3(gap, normal)) : sqrt(dot3(gap, gap));
      const Real weight = weight_of(loss, residual / scale);
      ROLLED for (int equation = 0; equation < (normals ? 1 : 3); equation++) {
        if (!normals) UNROLLED(a, 3) normal[a] = a == equation;
        add_equation(sum, arm, gap, normal, weight);
      }
      residuals[i] = residual;
      sum[WEIGHT] += weight, sum[PAIRS] += 1;
      sum[SQUARED_GAP] += dot3(gap, gap), sum[SQUARED_RESIDUAL] += weight * residual * residual;
      sum[SQUARED_ARM] += dot3(arm, arm);
      UNROLLED(a, 3) sum[ARM + a] += arm[a];
    }
    UNROLLED(s, SUMS) of_runs[run * SUMS + s] = sum[s];
  }
  team_sync();

  FOR_TEAM(s, SUMS) {
    Real total = 0;
    for (int run = 0; run < RUNS; run++) total += of_runs[run * SUMS + s];
    sums[(i64)TILE_X * SUMS + s] = total;
  }
}
