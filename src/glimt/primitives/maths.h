// Functions that every compiler's library rounds differently, written out so that they agree.
// The polynomials are minimax fits.
#define PI 3.14159265358979f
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

// The direction of (x, y), from +x towards +y, in turns from -0.5 to 0.5, within 2e-6. 0 for (0, 0).
FUNC Floats turns_of(Floats y, Floats x) {
  const Floats across = fabs(x), down = fabs(y);
  const Floats slope = min(across, down) / max(max(across, down), splat(1e-20f)), square = slope * slope;
  Floats p = splat(0.00331762723f);
  p = fma(p, square, splat(-0.0135531049f));
  p = fma(p, square, splat(0.0286732763f));
  p = fma(p, square, splat(-0.0525696474f));
  p = fma(p, square, splat(0.159133669f)) * slope;
  p = down > across ? 0.25f - p : p;
  p = x < 0.0f ? 0.5f - p : p;
  return y < 0.0f ? -p : p;
}

// The sine of an angle given in turns, within 1e-6.
FUNC float sine_of_turns(float turns) {
  float t = turns - rint(turns);
  if (fabs(t) > 0.25f) t = (t > 0.0f ? 0.5f : -0.5f) - t;
  const float square = t * t;
  return t * fma(fma(fma(-70.9934547f, square, 81.3407711f), square, -41.3371424f), square, 6.28316404f);
}
