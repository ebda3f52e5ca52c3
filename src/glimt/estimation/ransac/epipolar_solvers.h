// Fundamental matrices from the fewest matches. Nothing branches, so that each element of a vector can be a
// problem of its own. A degenerate sample gives NaN, or some matrix that then scores badly.
#include "estimation/ransac/two_view.h"

// The three matrices of rank 2 that fit seven matches; NaN for those that are complex.
FUNC void solve_seven_points(Floats found[3][9], const Point *p, const Point *q) {
  // Gram-Schmidt needs no pivots. Two arbitrary rows follow the equations, and end as their null space.
  const float arbitrary[2][9] = {{0.31f, -0.73f, 0.52f, 0.64f, 0.17f, -0.89f, -0.41f, 0.95f, 0.23f},
                                 {-0.58f, 0.36f, 0.91f, -0.27f, 0.79f, 0.44f, -0.83f, -0.19f, 0.67f}};
  Floats rows[9][9];
  UNROLLED(i, 7) {
    const Floats source[3] = {p[i].x, p[i].y, splat(1)}, target[3] = {q[i].x, q[i].y, splat(1)};
    UNROLLED(k, 9) rows[i][k] = target[k / 3] * source[k % 3];
  }
  UNROLLED(i, 2) UNROLLED(k, 9) rows[7 + i][k] = splat(arbitrary[i][k]);
  UNROLLED(i, 9) {
    make_unit(rows[i]);
    UNROLLED(j, 9) if (j > i) add_multiple(rows[j], -dot9(rows[i], rows[j]), rows[i]);
  }

  // det(a + t b) is a cubic. It changes sign between t = -1 and 1, or else it does once a and b are swapped.
  Floats a[9], b[9], of_a[9], of_b[9];
  cofactors(of_a, rows[7]), cofactors(of_b, rows[8]);
  const Floats terms[4] = {dot9(of_a, rows[7]) * (1.0f / 3), dot9(of_a, rows[8]), dot9(of_b, rows[7]), dot9(of_b, rows[8]) * (1.0f / 3)};
  const Ints swaps = fabs(terms[0] + terms[2]) > fabs(terms[1] + terms[3]);
  Floats c[4];
  UNROLLED(k, 4) c[k] = swaps ? terms[3 - k] : terms[k];
  UNROLLED(k, 9) a[k] = swaps ? rows[8][k] : rows[7][k], b[k] = swaps ? rows[7][k] : rows[8][k];
  Floats t = splat(0), uphill = c[1] + c[3] > 0.0f ? splat(0.5f) : splat(-0.5f);
  ROLLED for (int halving = 0; halving < 22; halving++, uphill *= 0.5f)
    t += fma(fma(fma(c[3], t, c[2]), t, c[1]), t, c[0]) > 0.0f ? -uphill : uphill;

  // The other roots are those of c3 t^2 + linear t + last, kept as fractions since they may be infinite.
  const Floats linear = fma(c[3], t, c[2]), last = fma(linear, t, c[1]);
  const Floats root = sqrt(fma(linear, linear, -4.0f * c[3] * last)), larger = -0.5f * (linear + (linear < 0.0f ? -root : root));
  UNROLLED(k, 9) {
    found[0][k] = fma(t, b[k], a[k]);
    found[1][k] = fma(larger, b[k], c[3] * a[k]);
    found[2][k] = fma(last, b[k], larger * a[k]);
  }
}

FUNC void cross_product(Floats *out, const Floats *a, const Floats *b) {
  UNROLLED(k, 3) out[k] = fma(a[(k + 1) % 3], b[(k + 2) % 3], -(a[(k + 2) % 3] * b[(k + 1) % 3]));
}

// A target, and where the plane's homography h puts its source, lie on a line through the epipole.
// Two such lines give the epipole e, and the matrix is [e]x h.
FUNC void solve_plane_and_two_points(Floats *f, const Floats *h, const Point *p, const Point *q) {
  Floats lines[2][3], epipole[3];
  UNROLLED(i, 2) {
    const Floats landed[3] = {row_times(h, 0, p[i]), row_times(h, 1, p[i]), row_times(h, 2, p[i])};
    const Floats target[3] = {q[i].x, q[i].y, splat(1)};
    cross_product(lines[i], landed, target);
  }
  cross_product(epipole, lines[0], lines[1]);
  UNROLLED(j, 3) {
    const Floats column[3] = {h[j], h[3 + j], h[6 + j]};
    Floats product[3];
    cross_product(product, epipole, column);
    UNROLLED(i, 3) f[3 * i + j] = product[i];
  }
  make_unit(f);
}
