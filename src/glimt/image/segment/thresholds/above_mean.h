// Makes running_sums.cpu.c give 1 where a byte is above the rounded mean of a rectangle of odd sides, plus `whole_limit`.
#include "image/filters/box/running_sums.h"

#if SMALL
typedef i16 Signed;
#else
typedef int Signed;
#endif
typedef VECTOR_OF(Signed, GROUP) Levels;

// The rounded mean is under a level just if the sum, plus half the area, is under that level times the area.
FUNC Bytes from_sums(Sums sums, const u8 *pixels, Sum area, int whole_limit) {
  Levels levels = (Levels)widened(pixels) - (Signed)max(-256, min(whole_limit, 256));
  levels = __builtin_elementwise_min(__builtin_elementwise_max(levels, (Levels)0), (Levels)256);
  return __builtin_convertvector(sums + (Sum)(area / 2) < (Sums)levels * area, Bytes) & 1;
}
