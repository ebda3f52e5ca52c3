// The eigenvalues and eigenvectors of a symmetric matrix, by cyclic Jacobi rotations (Jacobi 1846).
// The matrix is n x n, row by row, and scaled to about 1. `n` is a small constant.
#include "primitives/maths/real.h"

// One rotation, which zeroes a[p][q] and turns the eigenvectors with it.
FUNC void jacobi_rotation(Real *a, Real *vectors, int n, int p, int q) {
  const Truth matters = fabs(a[p * n + q]) > EPSILON * EPSILON;
  if (!any_true(matters)) return;
  const Real ratio = (a[q * n + q] - a[p * n + p]) / (2 * a[p * n + q]);
  const Real tangent = matters ? (ratio < 0 ? real(-1) : real(1)) / (fabs(ratio) + sqrt(ratio * ratio + 1)) : real(0);
  const Real cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
  a[p * n + p] -= tangent * a[p * n + q];
  a[q * n + q] += tangent * a[p * n + q];
  a[p * n + q] = a[q * n + p] = matters ? real(0) : a[p * n + q];
  UNROLLED(i, n) {
    const Real first = vectors[p * n + i], second = vectors[q * n + i], u = a[p * n + i], v = a[q * n + i];
    vectors[p * n + i] = cosine * first - sine * second, vectors[q * n + i] = sine * first + cosine * second;
    if (i != p && i != q) {
      a[p * n + i] = a[i * n + p] = cosine * u - sine * v;
      a[q * n + i] = a[i * n + q] = sine * u + cosine * v;
    }
  }
}

// Leaves the eigenvalues on a's diagonal, in no order, and their unit eigenvectors in the rows of `vectors`.
FUNC void diagonalize(Real *a, Real *vectors, int n) {
  UNROLLED(i, n) UNROLLED(j, n) vectors[i * n + j] = real(i == j);
  ROLLED for (int sweep = 0; sweep < 6; sweep++)
    UNROLLED(q, n) UNROLLED(p, n) if (p < q) jacobi_rotation(a, vectors, n, p, q);
}
