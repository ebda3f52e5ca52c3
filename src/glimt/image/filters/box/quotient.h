// x / divisor, at a fraction of the cost: a product with the rounded reciprocal, corrected by its exact remainder, is the
// rounded quotient (Markstein 1990). That fails for infinities, and where the remainder underflows.
FUNC Floats quotient(Floats x, float divisor, float reciprocal) {
  const Floats estimate = x * reciprocal;
  return fma(fma(estimate, splat(-divisor), x), splat(reciprocal), estimate);
}
