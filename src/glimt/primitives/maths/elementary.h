// Fast rounding, exp2, atan2 and sine. Each compiler's library rounds these differently, so they are written out.
// The polynomials are minimax fits.
#define TWO_PI 6.28318530717959f
#define LOG2_E 1.44269504088896f

// Adding this to a float under 2^22 in size leaves its rounded value in the low bits.
#define ROUNDER 12582912.0f
#define ROUNDER_BITS 0x4b400000

// The nearest integer, halves to even, for |v| < 2^22. On a GPU it is four times a conversion's speed.
FUNC Ints round_small(Floats v) { return float_bits(v + ROUNDER) - ROUNDER_BITS; }

// The nearest integer to a * b, under the same limit.
FUNC Ints round_product(Floats a, Floats b) { return float_bits(fma(a, b, splat(ROUNDER))) - ROUNDER_BITS; }

// 2^x for |x| < 126, within 3e-7 relatively.
FUNC Floats power_of_two(Floats x) {
  const Floats rounded = x + ROUNDER, f = x - (rounded - ROUNDER);
  Floats p = splat(0.00132647333f);
  p = fma(p, f, splat(0.00967151264f));
  p = fma(p, f, splat(0.0555073372f));
  p = fma(p, f, splat(0.240222421f));
  p = fma(p, f, splat(0.693146978f));
  p = fma(p, f, splat(1.0f));
  return bits_float(float_bits(p) + (float_bits(rounded) - ROUNDER_BITS) * (1 << 23));
}

typedef struct { Floats length, turns; } Polar;

// The length of (x, y), within 6e-6 relatively, and its direction from +x towards +y, in turns from -0.5 to
// 0.5, within 2e-6. One reciprocal root serves both, for half the price of a square root and a division.
FUNC Polar to_polar(Floats x, Floats y) {
  const Floats square = fma(x, x, fma(y, y, splat(1e-30f))), minus_half = -0.5f * square;
  Floats inverse = bits_float(0x5f375a86 - (float_bits(square) >> 1));
  UNROLLED(newton, 2) inverse *= fma(minus_half * inverse, inverse, splat(1.5f));
  const Floats sine = min(fabs(x), fabs(y)) * inverse, s2 = sine * sine;
  Floats p = splat(0.0176961925f);
  p = fma(p, s2, splat(-0.00709930489f));
  p = fma(p, s2, splat(0.0113124792f));
  p = fma(p, s2, splat(0.0112519287f));
  p = fma(p, s2, splat(0.0265724806f));
  p = fma(p, s2, splat(0.159154043f)) * sine;
  p = fabs(y) > fabs(x) ? 0.25f - p : p;
  p = x < 0.0f ? 0.5f - p : p;
  const Polar polar = {square * inverse, y < 0.0f ? -p : p};
  return polar;
}

// The sine of an angle given in turns, within 1e-6.
FUNC float sine_of_turns(float turns) {
  float t = turns - rint(turns);
  if (fabs(t) > 0.25f) t = (t > 0.0f ? 0.5f : -0.5f) - t;
  const float square = t * t;
  return t * fma(fma(fma(-70.9934547f, square, 81.3407711f), square, -41.3371424f), square, 6.28316404f);
}
