// What kernels need of the points' type, COORDINATE: float or double, as WIDE says.
typedef COORDINATE Real;
#if WIDE
typedef u64 Bits;
#define LARGEST_REAL 0x1.fffffffffffffp1023
#define LARGEST_COORDINATE 1e150
#define EPSILON 0x1p-52
#else
typedef u32 Bits;
#define LARGEST_REAL 0x1.fffffep127f
#define LARGEST_COORDINATE 1e18f  // squared distances between such points stay finite
#define EPSILON 0x1p-23f
#endif
#define INFINITE ((Real)bits_float(0x7f800000))
#define NOT_A_NUMBER ((Real)bits_float(0x7fc00000))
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
