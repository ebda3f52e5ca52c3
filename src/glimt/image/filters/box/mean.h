// Makes running_sums.cpu.c a box filter.
#include "image/filters/box/rounded_mean.h"
#include "image/filters/box/running_sums.h"

FUNC Bytes from_sums(Sums sums, const u8 *pixels, Sum area, int whole_limit) {
  typedef VECTOR_OF(int, GROUP) Wide;
  union { Wide whole; Ints halves[2]; } values = {__builtin_convertvector(sums, Wide)};
  UNROLLED(k, 2) values.halves[k] = rounded_mean(to_floats(values.halves[k]), area, 1.0f / area);
  const Wide clamped = __builtin_elementwise_min(__builtin_elementwise_max(values.whole - ROUNDER_BITS, (Wide)0), (Wide)255);
  return __builtin_convertvector(clamped, Bytes);  // the clamp changes nothing, but lets x86 pack with saturation, which is quicker
}
