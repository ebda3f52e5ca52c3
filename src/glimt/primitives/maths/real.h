// The number type of the small maths. A kernel works in one precision: REAL, which is float unless it is
// defined as double. Arrays and structs in memory hold REAL.
//
// Arithmetic is on `Real`. That is REAL too, unless a float kernel defines VECTORIZED as 1: then it is
// `Floats`, and each of its WIDTH elements is a problem of its own. So the small maths does not branch on
// values. A comparison gives a `Truth`, which is combined with & and |, and used in ?: or any_true.
#ifndef REAL
#define REAL float
#endif
#define IS_DOUBLE_double 1
#define IS_DOUBLE_float 0
#define IS_DOUBLE PASTE(IS_DOUBLE_, REAL)

#if VECTORIZED && !IS_DOUBLE && VECTOR > 1
#define WIDTH VECTOR
typedef Floats Real;
typedef Ints Truth;
#define real_at(v, i) element(v, i)
#define load_reals(p) load_floats(p)
#define store_reals(p, v) store_floats(p, v)
#define any_true(truth) any_of(truth)
#define WIDTH_RAMP RAMP
#else
#define WIDTH 1
typedef REAL Real;
typedef int Truth;
#define real_at(v, i) (v)
#define load_reals(p) (*(p))
#define store_reals(p, v) (*(p) = (v))
#define any_true(truth) (truth)
#define WIDTH_RAMP 0
#endif

#if IS_DOUBLE
#define LARGEST_REAL 0x1.fffffffffffffp1023
#define EPSILON 0x1p-52
#else
#define LARGEST_REAL 0x1.fffffep127f
#define EPSILON 0x1p-23f
#endif

// Write constants as real(0.1): a bare 0.1 would make a float expression double, and 0.1f is no double.
#define real(x) ((Real)(REAL)(x))
#define INFINITE real(bits_float(0x7f800000))
#define NOT_A_NUMBER real(bits_float(0x7fc00000))
#define PI real(3.14159265358979323846)

// fma, for any mix of Real, REAL and int.
#define muladd(a, b, c) fma((Real)(a), (Real)(b), (Real)(c))
#define is_finite(v) (fabs(v) <= LARGEST_REAL)
