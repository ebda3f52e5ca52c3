// The essential matrices that fit five matches (Nister 2004).
#include "estimation/ransac/models/epipolar.h"

#define ROOT_CELLS 96  // two roots in one cell are missed, and the next sample makes up for that

// E = x X + y Y + z Z + W must meet ten cubic equations: 2 E E' E = trace(E E') E, and det E = 0.
// This fills in their coefficients, a column for each monomial.
FUNC void essential_constraints(Real a[10][20], const Mat3 *basis) {
  // The hex digits are the powers of x, y and z.
  const int monomials[20] = {0x300, 0x030, 0x210, 0x120, 0x201, 0x200, 0x021, 0x020, 0x111, 0x110,
                             0x102, 0x101, 0x100, 0x012, 0x011, 0x010, 0x003, 0x002, 0x001, 0x000};
  ROLLED for (int row = 0; row < 10; row++) UNROLLED(column, 20) a[row][column] = real(0);
  ROLLED for (int i = 0; i < 4; i++) ROLLED for (int j = 0; j <= i; j++) {
    const Real share = i == j ? real(0.5) : real(1);  // (i, j) stands for (j, i) too
    const Mat3 product = mat_mat(basis[i], transposed(basis[j]));
    const Mat3 left = scale9(add_scaled9(add_scaled9(product, real(1), transposed(product)), -trace3(product), identity3()), share);
    const Vec3 minor = scale3(add3(cross3(basis[i].x, basis[j].y), cross3(basis[j].x, basis[i].y)), share);
    ROLLED for (int k = 0; k < 4; k++) {
      int column = 0;
      UNROLLED(m, 20) column += monomials[m] == (0x100 >> 4 * i) + (0x100 >> 4 * j) + (0x100 >> 4 * k) ? m : 0;
      const Mat3 term = mat_mat(left, basis[k]);
      UNROLLED(row, 9) a[row][column] += entry_of(term, row);
      a[9][column] += dot3(minor, basis[k].z);
    }
  }
}

// Leaves each of rows 4 to 9 with one of the first ten monomials, times 1. Givens rotations need no pivots.
FUNC void eliminate(Real a[10][20]) {
  ROLLED for (int top = 0; top < 9; top++) ROLLED for (int row = top + 1; row < 10; row++) {
    const Real inverse = 1 / sqrt(fma(a[top][top], a[top][top], a[row][top] * a[row][top]));
    const Real cosine = a[top][top] * inverse, sine = a[row][top] * inverse;
    UNROLLED(column, 20) {
      const Real upper = a[top][column], lower = a[row][column];
      a[top][column] = fma(cosine, upper, sine * lower), a[row][column] = fma(cosine, lower, -(sine * upper));
    }
  }
  ROLLED for (int row = 9; row >= 4; row--) {
    const Real inverse = 1 / a[row][row];
    UNROLLED(k, 10) a[row][10 + k] *= inverse;
    ROLLED for (int above = 4; above < row; above++) UNROLLED(k, 10) a[above][10 + k] = fma(-a[above][row], a[row][10 + k], a[above][10 + k]);
  }
}

// Coefficients run from the highest power down. The value is that at z / w, times w to the degree.
FUNC Real homogeneous_value(const Real *c, int degree, Real z, Real w) {
  Real value = c[0], power = real(1);
  UNROLLED(k, degree) power *= w, value = fma(value, z, c[k + 1] * power);
  return value;
}

// From 0 to ROOT_CELLS, z / w goes once around all numbers and infinity, while neither of the two exceeds 1.
FUNC Real z_at(Real place) { return min(muladd(place, real(4.0 / ROOT_CELLS), -1), real(1)); }
FUNC Real w_at(Real place) { return min(muladd(place, real(-4.0 / ROOT_CELLS), 3), real(1)); }
FUNC Truth is_positive_at(const Real *c, Real place) { return homogeneous_value(c, 10, z_at(place), w_at(place)) > 0; }

// Returns the most that any element has, and at least 1. An element with fewer has NaN for the rest.
FUNC int essential_matrices(Mat3 found[10], const Match *sample) {
  Mat3 rows[9];
  Real a[10][20];
  epipolar_null_space(rows, sample, 5);
  const Mat3 *basis = rows + 5;
  essential_constraints(a, basis);
  eliminate(a);

  // An even row less z times the next is linear in x and y. So b (x, y, 1)' = 0, with polynomials in z of degrees 3, 3 and 4.
  Real b[3][3][5];
  UNROLLED(row, 3) UNROLLED(column, 3) UNROLLED(k, 5) {
    const int terms = column == 2 ? 4 : 3, at = 10 + 3 * column + k;
    b[row][column][k] = (k > 0 && k <= terms ? a[4 + 2 * row][at - 1] : real(0)) - (k < terms ? a[5 + 2 * row][at] : real(0));
  }
  Real determinant_of_b[11];
  UNROLLED(k, 11) determinant_of_b[k] = real(0);
  UNROLLED(row, 3) {
    Real minor[7];
    UNROLLED(k, 7) minor[k] = real(0);
    const int next = (row + 1) % 3, last = (row + 2) % 3;
    UNROLLED(i, 4) UNROLLED(j, 4) minor[i + j] = fma(b[next][0][i], b[last][1][j], fma(-b[last][0][i], b[next][1][j], minor[i + j]));
    UNROLLED(i, 7) UNROLLED(j, 5) determinant_of_b[i + j] = fma(minor[i], b[row][2][j], determinant_of_b[i + j]);
  }

  Real cells[10];  // those in which the determinant changes sign, the latest first
  UNROLLED(k, 10) cells[k] = real(-1);
  Truth was_positive = is_positive_at(determinant_of_b, real(0));
  ROLLED for (int cell = 0; cell < ROOT_CELLS; cell++) {
    const Truth is_positive = is_positive_at(determinant_of_b, real(cell + 1)), changes = is_positive != was_positive;
    UNROLLED(k, 9) cells[9 - k] = changes ? cells[8 - k] : cells[9 - k];
    cells[0] = changes ? real(cell) : cells[0], was_positive = is_positive;
  }

  int count = 0;
  ROLLED for (; count < 10 && (count == 0 || any_true(cells[0] >= 0)); count++) {
    const Truth starts_positive = is_positive_at(determinant_of_b, cells[0]);
    Real place = cells[0], step = real(0.5);
    ROLLED for (int halving = 0; halving < 16; halving++, step *= real(0.5))
      place += is_positive_at(determinant_of_b, place + step) == starts_positive ? step : real(0);
    const Real z = z_at(place), w = w_at(place);
    Real at_root[9];
    UNROLLED(k, 9) at_root[k] = homogeneous_value(b[k / 3][k % 3], k % 3 == 2 ? 4 : 3, z, w);
    const Vec3 xy = scale3(longest_row(cofactors(mat3_at(at_root, 3))), cells[0] >= 0 ? real(1) : NOT_A_NUMBER);
    found[count] = add_scaled9(add_scaled9(add_scaled9(scale9(basis[0], xy.x), xy.y, basis[1]), xy.z * z, basis[2]), xy.z * w, basis[3]);
    UNROLLED(k, 9) cells[k] = cells[k + 1];
  }
  return count;
}
