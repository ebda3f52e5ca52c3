// Logarithms and angles to the precision of Real, within a few units in the last place. Compilers'
// libraries round these differently, so they are Taylor series here. elementary.h has quicker, rougher ones.
#include "primitives/maths/real.h"

// The sum of x^k / (2k + 1) for |x| < 0.04. It is atanh(t) / t for x = t^2, and atan(t) / t for x = -t^2.
FUNC Real odd_series(Real x) {
  const int terms = IS_DOUBLE ? 11 : 5;
  Real sum = real(0);
  UNROLLED(k, terms) sum = muladd(sum, x, 1 / (REAL)(2 * (terms - k) - 1));
  return sum;
}

// log(1 + x), for a finite x of at least 0.
FUNC Real log_one_plus(Real x) {
  // Scale 1 + x by a power of two, into 0.707 to 1.414.
  const Real whole = 1 + x;
#if IS_DOUBLE
  const i64 exponent = (double_bits(whole) - 0x3fe6a09e667f3bcd) >> 52;
  const Real scaled = bits_double(double_bits(whole) - (exponent << 52)), power = (Real)exponent;
#else
  const Truth exponent = (float_bits(whole) - 0x3f3504f3) >> 23;
  const Real scaled = bits_float(float_bits(whole) - (exponent << 23)), power = bits_float(0x4b000000 + exponent) - 0x1p23f;
#endif
  const Real t = (power == 0 ? x : scaled - 1) / (scaled + 1);  // x has the digits that 1 + x lost
  return fma(power, real(0.693147180559945309417), 2 * t * odd_series(t * t));
}

// The angle of (x, y) from +x, from -pi to pi, as C's atan2(y, x).
FUNC Real arctangent(Real y, Real x) {
  const Real larger = max(fabs(x), fabs(y));
  Real t = larger == 0 ? real(0) : min(fabs(x), fabs(y)) / larger;
  UNROLLED(halving, 2) t /= 1 + sqrt(muladd(t, t, 1));
  Real angle = 4 * t * odd_series(-t * t);
  angle = fabs(y) > fabs(x) ? PI / 2 - angle : angle;
  angle = x < 0 ? PI - angle : angle;
  return y < 0 ? -angle : angle;
}

// For an angle of a few turns at most.
FUNC void sine_and_cosine(Real angle, Real *sine, Real *cosine) {
  const Real half_turns = rint(angle / PI), rest = fma(-half_turns, PI, angle), square = rest * rest;
  const int terms = IS_DOUBLE ? 11 : 6;
  Real s = real(1), c = real(1);
  UNROLLED(k, terms) {
    const int n = 2 * (terms - k);
    s = muladd(s * square, -1 / (REAL)(n * (n + 1)), 1), c = muladd(c * square, -1 / (REAL)(n * (n - 1)), 1);
  }
  const Real sign = half_turns == 2 * floor(half_turns / 2) ? real(1) : real(-1);
  *sine = sign * s * rest, *cosine = sign * c;
}
