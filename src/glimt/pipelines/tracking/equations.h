// The normal equations for a small turn about the origin and a shift, applied after a motion.
#include "geometry/vectors.h"

// The Hessian is its lower triangle, row by row.
enum { HESSIAN = 0, GRADIENT = 21, EQUATION_SUMS = 27 };
#define LOWER(row, column) ((row) * ((row) + 1) / 2 + (column))
#define EITHER(a, b) ((a) > (b) ? LOWER(a, b) : LOWER(b, a))

// Asks that `point` move by -residual along `along`.
FUNC void add_equation(float *sum, Vec point, Vec along, float residual, float weight) {
  const Vec lever = outer(point, along);
  const float row[6] = {lever.x, lever.y, lever.z, along.x, along.y, along.z};
  UNROLLED(a, 6) {
    const float weighted = weight * row[a];
    UNROLLED(b, 6) if (b <= a) sum[HESSIAN + LOWER(a, b)] = fma(weighted, row[b], sum[HESSIAN + LOWER(a, b)]);
    sum[GRADIENT + a] = fma(weighted, residual, sum[GRADIENT + a]);
  }
}

// Elimination in place, for `solve`. False if the equations leave some direction open.
FUNC bool factor(float *h) {
  float diagonal[6];
  bool is_firm = 1;
  UNROLLED(k, 6) diagonal[k] = h[LOWER(k, k)];
  UNROLLED(k, 6) {
    is_firm = is_firm && h[LOWER(k, k)] > 1e-6f * diagonal[k];
    const float inverse = h[LOWER(k, k)] = 1.0f / h[LOWER(k, k)];
    UNROLLED(i, 6) UNROLLED(j, 6) if (j > k && j <= i) h[LOWER(i, j)] -= h[LOWER(i, k)] * inverse * h[LOWER(j, k)];
  }
  return is_firm;
}

FUNC void solve(const float *factored, float *x) {
  UNROLLED(k, 6) UNROLLED(i, 6) if (i > k) x[i] -= factored[LOWER(i, k)] * (factored[LOWER(k, k)] * x[k]);
  UNROLLED(back, 6) {
    const int k = 5 - back;
    UNROLLED(i, 6) if (i > k) x[k] -= factored[LOWER(i, k)] * x[i];
    x[k] *= factored[LOWER(k, k)];
  }
}

// Multiplies the equations by H / (H + yardstick). Directions in which H is well above the yardstick keep
// their say, and those well below it lose theirs.
FUNC void mute_weak_directions(float *sum, const float *yardstick) {
  float both[21], muted[EQUATION_SUMS];
  UNROLLED(i, 21) both[i] = sum[HESSIAN + i] + yardstick[i];
  const bool is_firm = factor(both);
  UNROLLED(a, 6) {
    float row[6];
    UNROLLED(k, 6) row[k] = sum[HESSIAN + EITHER(a, k)];
    solve(both, row);
    UNROLLED(b, 7) if (b <= a || b == 6) {
      float total = 0.0f;
      UNROLLED(k, 6) total = fma(row[k], sum[b == 6 ? GRADIENT + k : HESSIAN + EITHER(k, b)], total);
      muted[b == 6 ? GRADIENT + a : HESSIAN + LOWER(a, b)] = total;
    }
  }
  UNROLLED(i, EQUATION_SUMS) sum[i] = is_firm ? muted[i] : 0.0f;
}

// One Gauss-Newton step. Equations that leave a direction open leave the motion as it is.
FUNC Motion improved(Motion m, const float *sum) {
  float h[21], step[6];
  UNROLLED(i, 21) h[i] = sum[HESSIAN + i];
  UNROLLED(i, 6) step[i] = -sum[GRADIENT + i];
  if (!factor(h)) return m;
  solve(h, step);
  // Cayley's form makes a true rotation of the turn, without a sine.
  const Vec v = vec(0.5f * step[0], 0.5f * step[1], 0.5f * step[2]);
  const float s = 2.0f / (1.0f + inner(v, v));
  const Motion change = {vec(1.0f - s * (v.y * v.y + v.z * v.z), s * (v.x * v.y - v.z), s * (v.x * v.z + v.y)),
                         vec(s * (v.x * v.y + v.z), 1.0f - s * (v.x * v.x + v.z * v.z), s * (v.y * v.z - v.x)),
                         vec(s * (v.x * v.z - v.y), s * (v.y * v.z + v.x), 1.0f - s * (v.x * v.x + v.y * v.y)),
                         vec(step[3], step[4], step[5])};
  const Motion result = {blend(change.x, m.x, m.y, m.z), blend(change.y, m.x, m.y, m.z), blend(change.z, m.x, m.y, m.z), moved(change, m.shift)};
  return result;
}
