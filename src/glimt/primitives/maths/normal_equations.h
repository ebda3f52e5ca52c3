// The normal equations of weighted least squares, and their solution by LDL' factorization.
//
// For n unknowns they are EQUATION_SUMS(n) Reals: the lower triangle of J'WJ row by row, then J'Wr.
// `n` is a constant, so that the loops unroll and the arrays stay in registers.
#include "primitives/maths/real.h"

#define TRIANGLE(n) ((n) * ((n) + 1) / 2)
#define EQUATION_SUMS(n) (TRIANGLE(n) + (n))
#define LOWER(row, column) (TRIANGLE(row) + (column))
#define SYMMETRIC(a, b) ((a) > (b) ? LOWER(a, b) : LOWER(b, a))

// Adds one row of the Jacobian, and its residual.
FUNC void add_equation(Real *sums, int n, const Real *row, Real residual, Real weight) {
  UNROLLED(i, n) {
    const Real weighted = weight * row[i];
    UNROLLED(j, n) if (j <= i) sums[LOWER(i, j)] = fma(weighted, row[j], sums[LOWER(i, j)]);
    sums[TRIANGLE(n) + i] = fma(weighted, residual, sums[TRIANGLE(n) + i]);
  }
}

// Factors a lower triangle in place: it ends as L D below the diagonal, and 1 / D on it.
// False if the matrix is not positive definite by a margin, so that some direction is left open.
FUNC Truth factor_ldlt(Real *a, int n) {
  Truth is_definite = a[0] > 0;
  UNROLLED(k, n) {
    const Real before = a[LOWER(k, k)];
    UNROLLED(j, n) if (j < k) {
      const Real factor = -a[LOWER(k, j)] * a[LOWER(j, j)];
      UNROLLED(i, n) if (i >= k) a[LOWER(i, k)] = fma(factor, a[LOWER(i, j)], a[LOWER(i, k)]);
    }
    is_definite = is_definite & (a[LOWER(k, k)] > 8 * EPSILON * before);
    a[LOWER(k, k)] = 1 / a[LOWER(k, k)];
  }
  return is_definite;
}

// Replaces the right-hand side x by the solution.
FUNC void solve_ldlt(const Real *factored, int n, Real *x) {
  UNROLLED(k, n) {
    const Real factor = -factored[LOWER(k, k)] * x[k];
    UNROLLED(i, n) if (i > k) x[i] = fma(factor, factored[LOWER(i, k)], x[i]);
  }
  UNROLLED(back, n) {
    const int k = n - 1 - back;
    UNROLLED(i, n) if (i > k) x[k] = fma(-factored[LOWER(i, k)], x[i], x[k]);
    x[k] *= factored[LOWER(k, k)];
  }
}

// The Gauss-Newton step, which is to be added to the unknowns. It leaves `sums` factored.
FUNC Truth gauss_newton_step(Real *sums, int n, Real *step) {
  UNROLLED(i, n) step[i] = -sums[TRIANGLE(n) + i];
  const Truth is_definite = factor_ldlt(sums, n);
  solve_ldlt(sums, n, step);
  return is_definite;
}
