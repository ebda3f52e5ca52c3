// The float nearest to the square root of an integer.
#include "primitives/maths/real.h"

#define EXACT_IN_FLOAT (1 << 24)

// For squares from 1 to 2^30. Each is rounded before its root is taken, so that may be one float off.
// In units of its last place the root is an integer n, and it is right if -n < square - n^2 <= n.
FUNC Floats rounded_roots(Ints squares) {
  const Floats rounded = to_floats(squares), roots = sqrt(rounded);
  const Ints bits = float_bits(roots), digits = (bits & 0x7fffff) | 0x800000;
  const Floats to_units = bits_float((127 + 2 * (150 - (bits >> 23))) << 23);
  const Floats lost = to_floats(squares - to_ints(rounded));
  const Ints excess = to_ints(fma(-roots, roots, rounded) * to_units) + to_ints(lost * to_units);
  return bits_float(excess > digits ? bits + 1 : excess <= -digits ? bits - 1 : bits);
}

// The sign of square - (halves * 2^(exponent - 1))^2.
FUNC int compare_with_square(u64 square, u64 halves, int exponent) {
  const int shift = 2 * exponent - 2;
  const u64 left = square << max(-shift, 0), right = halves * halves << max(shift, 0);
  return (left > right) - (left < right);
}

// For one square below 2^58.
FUNC float rounded_root(u64 square) {
  const float estimate = sqrt((float)square);
  if (square <= EXACT_IN_FLOAT) return estimate;
  // The square was rounded, so the estimate may be one float off. Test the midpoints to its neighbours.
  const int bits = float_bits(estimate), exponent = (bits >> 23) - 150, lower_exponent = ((bits - 1) >> 23) - 150;
  const u64 digits = (bits & 0x7fffff) | 0x800000, lower_digits = ((bits - 1) & 0x7fffff) | 0x800000;
  const int is_odd = bits & 1;
  const int too_low = compare_with_square(square, 2 * digits + 1, exponent) + is_odd > 0;
  const int too_high = compare_with_square(square, 2 * lower_digits + 1, lower_exponent) - is_odd < 0;
  return bits_float(bits + too_low - too_high);
}
