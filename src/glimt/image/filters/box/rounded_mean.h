// The mean of bytes from their exact sum, with halves to even.
#include "image/filters/box/quotient.h"
#include "primitives/maths/elementary.h"

// ROUNDER_BITS plus the rounded mean of `area` bytes. Unless NEAR_HALVES, the area is odd and under 2^15: a mean is then
// over 2^-16 from any half, which is more than the plain product errs by.
FUNC Ints rounded_mean(Floats sum, float area, float reciprocal) {
#if NEAR_HALVES
  return float_bits(quotient(sum, area, reciprocal) + ROUNDER);
#else
  return float_bits(fma(sum, splat(reciprocal), splat(ROUNDER)));
#endif
}
