// For elementwise.c: a as the result's type, by NumPy's rules. Those leave a float open that no integer of
// the type is near. With SATURATES, it gives the lowest or the highest, which has BITS bits; NaN gives 0.
// REAL is the float type in which the work is done.
#include "runtime/elementwise/values.h"

#if OUT_ENCODING == BOOL
#define converted(v) ((u8)((v) != 0))
#elif OUT_ENCODING == FLOAT16
FUNC u16 converted(REAL v) {
  // Rounding a double to an odd float first keeps the second rounding right.
  const float near = (float)v;
  const int towards_zero = float_bits(near) - (fabs((REAL)near) > fabs(v));
  const float odd = bits_float(towards_zero | ((REAL)near != v));
  return v == v ? element(half_bits(splat(odd)), 0) : 0x7e00;
}
#elif SATURATES
FUNC OUT converted(REAL v) {
  const u64 highest = ~(u64)0 >> (64 - BITS);
  const REAL limit = (REAL)((u64)1 << (BITS - 1)) * 2, lowest = IS_SIGNED ? -limit : 0;
  const REAL within = v >= limit || v != v ? 0 : v > lowest ? v : lowest;
  return v >= limit ? (OUT)highest : BITS < 32 ? (OUT)(int)within : (OUT)within;
}
#else
#define converted(v) ((OUT)(v))
#endif

#define COMBINE(a, b, c, option) converted(a)
