// The singular members of a pencil of 3 x 3 matrices: the roots of the cubic det(a + t b).
#include "estimation/ransac/sets.h"

// The first is always real; the other two are NaN if they are complex.
FUNC void singular_members(Mat3 found[3], Mat3 first, Mat3 second) {
  const Mat3 of_first = cofactors(first), of_second = cofactors(second);
  const Real terms[4] = {dot3(of_first.x, first.x), dot9(of_first, second), dot9(of_second, first), dot3(of_second.x, second.x)};
  // The cubic changes sign between t = -1 and 1, or else it does once the two are swapped.
  const Truth swaps = fabs(terms[0] + terms[2]) > fabs(terms[1] + terms[3]);
  const Mat3 a = select9(swaps, second, first), b = select9(swaps, first, second);
  Real c[4];
  UNROLLED(k, 4) c[k] = swaps ? terms[3 - k] : terms[k];
  Real t = real(0), uphill = c[1] + c[3] > 0 ? real(0.5) : real(-0.5);
  ROLLED for (int halving = 0; halving < 22; halving++, uphill *= real(0.5))
    t += fma(fma(fma(c[3], t, c[2]), t, c[1]), t, c[0]) > 0 ? -uphill : uphill;

  // The other roots are those of c3 t^2 + linear t + last, kept as fractions since they may be infinite.
  const Real linear = fma(c[3], t, c[2]), last = fma(linear, t, c[1]);
  const Real root = sqrt(fma(linear, linear, -4 * c[3] * last)), larger = real(-0.5) * (linear + (linear < 0 ? -root : root));
  found[0] = add_scaled9(a, t, b);
  found[1] = add_scaled9(scale9(a, c[3]), larger, b);
  found[2] = add_scaled9(scale9(a, larger), last, b);
}

// A singular conic is a pair of lines. This finds them, and returns where they cross. NaN if they are complex.
FUNC Vec3 split_conic(Vec3 lines[2], Mat3 conic) {
  const Mat3 minors = cofactors(conic);
  const Vec3 crossing = unit3(longest_row(minors));
  const Mat3 product = add_scaled9(conic, sqrt(-trace3(minors)), cross_matrix(crossing));  // of one line and the other
  lines[0] = longest_row(product), lines[1] = longest_row(transposed(product));
  return crossing;
}
