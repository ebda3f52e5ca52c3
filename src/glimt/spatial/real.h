// What the spatial kernels need of the points' type, REAL.
#include "primitives/maths/real.h"

#if IS_DOUBLE
typedef u64 Bits;
#define LARGEST_COORDINATE 1e150
#else
typedef u32 Bits;
#define LARGEST_COORDINATE 1e18f  // squared distances between such points stay finite
#endif
#define ALIGNED __attribute__((aligned(16)))

typedef union { Real real; Bits bits; } RealOrBits;

FUNC Bits bits_of(Real value) {
  RealOrBits both;
  both.real = value;
  return both.bits;
}

FUNC Real real_of(Bits bits) {
  RealOrBits both;
  both.bits = bits;
  return both.real;
}

// Floats that are not negative are ordered as their bits are, and a GPU may compare three integers in one instruction.
#if IS_DOUBLE || TEAM == 1
FUNC Real greatest_or_zero(Real a, Real b) { return max(max(a, b), (Real)0); }
FUNC Real lesser_distance(Real a, Real b) { return min(a, b); }
#else
FUNC Real greatest_or_zero(Real a, Real b) { return bits_float(max(max(float_bits(a), float_bits(b)), 0)); }
FUNC Real lesser_distance(Real a, Real b) { return bits_float(min(float_bits(a), float_bits(b))); }
#endif
