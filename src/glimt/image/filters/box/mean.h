// Makes running_sums.cpu.c a box filter.
#include "image/filters/box/quotient.h"
#include "image/filters/box/running_sums.h"
#include "primitives/maths/elementary.h"

FUNC Bytes from_sums(Sums sums, const u8 *pixels, Sum area, int whole_limit) {
#if SMALL
  // The area is odd and under 256, so no mean is near a half.
  typedef VECTOR_OF(float, GROUP) Means;
  const Means means = __builtin_convertvector(sums, Means) * (1.0f / area) + 0.5f;
  return __builtin_convertvector(__builtin_convertvector(means, VECTOR_OF(int, GROUP)), Bytes);
#else
  return __builtin_convertvector(round_small(quotient(to_floats((Ints)sums), area, 1.0f / area)), Bytes);
#endif
}
