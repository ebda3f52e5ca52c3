// For elementwise.c: (1 - c) a + c b. At weights of 0 and 1 the other image is ignored, even if NaN.
// Integers, from LOWEST to HIGHEST, round halves to even and saturate.
#include "runtime/elementwise/values.h"

FUNC OUT blended(float a, float b, float weight) {
  const float mixed = fma(weight, b - a, a);
#if HIGHEST
  const float number = LOWEST == 0 || mixed == mixed ? mixed : 0;
  const float within = number > LOWEST ? min(number, (float)HIGHEST) : LOWEST;
  return (OUT)(int)rint(within);
#else
  // Going from the nearer end keeps the error small beside the result.
  const float from_b = fma(weight - 1, b - a, b);
  const float from_nearer = weight < 0.5f ? mixed : from_b;
  // An infinite difference would give NaN, or the wrong sign.
  const float result = fabs(b - a) <= 0x1.fffffep127f ? from_nearer : fma(weight, b, (1 - weight) * a);
  return weight == 0 ? a : weight == 1 ? b : result;
#endif
}

#define COMBINE(a, b, c, option) blended(a, b, c)
