// The dialect of prelude.h, for clang. A team is one thread.
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef _Bool bool;

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
int _fltused;  // all code with floats refers to this, which a C library would define
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#define KERNEL(name) static void name WITH_TILE
#define WITH_TILE(...) (int TILE_X, int TILE_Y, int TILE_Z, int TILES_X, __VA_ARGS__)
#define FUNC static inline __attribute__((always_inline))  // a call in a loop stops it vectorising
#define GLOBAL
#define SHARED _Alignas(64)  // on the thread's stack, so a kernel's total stays under 256 KB
#define IN_SHARED

#define LANE_X 0
#define LANE_Y 0
#define team_sync()
#define team_sync_global() team_sync()

#define global_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
#define global_exchange(p, v) __atomic_exchange_n(p, v, __ATOMIC_RELAXED)
#define global_compare_exchange(p, expected, v)                                          \
  ({ __typeof_unqual__(*(p)) found_ = expected;                                          \
     __atomic_compare_exchange_n(p, &found_, v, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);  \
     found_; })
#define global_min(p, v) __atomic_fetch_min(p, v, __ATOMIC_RELAXED)
#define global_max(p, v) __atomic_fetch_max(p, v, __ATOMIC_RELAXED)
#define shared_min(p, v) ((void)(*(p) = min(*(p), v)))
#define shared_add(p, v) ((void)(*(p) += (v)))
#define shared_max(p, v) ((void)(*(p) = max(*(p), v)))
#define advance(p, count, bytes) ((__typeof__((p) + 0))((u8 *)(p) + (i64)(count) * (bytes)))
#define shared_fetch_min(p, v) ({ int *at_ = p, old_ = *at_; *at_ = min(old_, v); old_; })
#define global_load(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define shared_load(p) (*(p))
#define lowest_bit(v) (sizeof(v) == 8 ? __builtin_ctzll(v) : __builtin_ctz(v))
#define count_bits(v) (sizeof(v) == 8 ? __builtin_popcountll(v) : __builtin_popcount(v))

#if defined(__AVX512BW__)
#define VECTOR 16
#define RAMP ((Ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#elif defined(__AVX2__)
#define VECTOR 8
#define RAMP ((Ints){0, 1, 2, 3, 4, 5, 6, 7})
#else
#define VECTOR 4
#define RAMP ((Ints){0, 1, 2, 3})
#endif

#define VECTOR_OF(type, count) type __attribute__((ext_vector_type(count)))
typedef VECTOR_OF(float, VECTOR) Floats;
typedef VECTOR_OF(int, VECTOR) Ints;

#define splat(x) ((Floats)(float)(x))
#define splat_int(x) ((Ints)(int)(x))
#define element(v, i) (v)[i]
#define any_of(condition) (__builtin_reduce_or(condition) != 0)
#define to_floats(v) __builtin_convertvector(v, Floats)
#define to_ints(v) __builtin_convertvector(v, Ints)

// The vector v, with its origin hidden from clang, where rearranging the steps around it would cost more on x86.
#ifdef __x86_64__
#define opaque(v) ({ __auto_type hidden_ = v; __asm__("" : "+v"(hidden_)); hidden_; })
#else
#define opaque(v) (v)
#endif

#define STORED_AT(p) typedef __typeof_unqual__(*(p)) Stored __attribute__((ext_vector_type(VECTOR), aligned(1)))
#define load_floats(p) ({ STORED_AT(p); to_floats(*(const Stored *)(p)); })
#define load_ints(p) ({ STORED_AT(p); to_ints(*(const Stored *)(p)); })
#define store_floats(p, v) ({ STORED_AT(p); *(Stored *)(p) = __builtin_convertvector(v, Stored); })
#define store_ints store_floats

#define OVERLOAD FUNC __attribute__((overloadable))
#define ORDERED(T)                                  \
  OVERLOAD T min(T a, T b) { return a < b ? a : b; } \
  OVERLOAD T max(T a, T b) { return a > b ? a : b; }
#define FLOATING(F, I)                                                         \
  OVERLOAD F sqrt(F v) { return __builtin_elementwise_sqrt(v); }               \
  OVERLOAD F fabs(F v) { return __builtin_elementwise_abs(v); }                \
  OVERLOAD F floor(F v) { return __builtin_elementwise_floor(v); }             \
  OVERLOAD F rint(F v) { return __builtin_elementwise_rint(v); }               \
  OVERLOAD I float_bits(F v) { return __builtin_bit_cast(I, v); }              \
  OVERLOAD F bits_float(I v) { return __builtin_bit_cast(F, v); }
ORDERED(int) ORDERED(u32) ORDERED(i64) ORDERED(u64) ORDERED(float) ORDERED(Ints) ORDERED(Floats)
FLOATING(float, int) FLOATING(Floats, Ints)
ORDERED(double) FLOATING(double, i64)
#define double_bits(v) float_bits((double)(v))
#define bits_double(v) bits_float((i64)(v))

#define FUSED(F) OVERLOAD F fma(F a, F b, F c) { return __builtin_elementwise_fma(a, b, c); }
FUSED(double)
#if defined(__FMA__) || defined(__FMA4__) || !defined(__x86_64__)
#define HAS_FMA 1
FUSED(float) FUSED(Floats)
#else
#define HAS_FMA 0
// Boldo and Melquiond (2008): the product is exact as a double, and a sum that is rounded to odd
// rounds on to the right float. A C library's fmaf takes one value a call, and far longer.
static __attribute__((overloadable, noinline, const)) Floats fma(Floats a, Floats b, Floats c) {
  typedef VECTOR_OF(double, VECTOR) Doubles;
  typedef VECTOR_OF(i64, VECTOR) Longs;
  const Doubles product = __builtin_convertvector(a, Doubles) * __builtin_convertvector(b, Doubles);
  const Doubles addend = __builtin_convertvector(c, Doubles);
  const Doubles sum = product + addend;
  // The sum's rounding error, by Knuth's TwoSum. It is NaN if the sum is not finite.
  const Doubles share = sum - product;
  const Doubles error = (product - (sum - share)) + (addend - share);
  const Longs inexact = (Longs)((error < 0) | (error > 0)) & 1;
  // Rounding to odd: towards zero, then the last bit is set if anything was lost.
  const Longs signs_differ = ((Longs)sum ^ (Longs)error) >> 63;
  const Longs truncated = (Longs)sum - (signs_differ & inexact);
  return to_floats((Doubles)(truncated | inexact));
}
OVERLOAD float fma(float a, float b, float c) { return fma(splat(a), splat(b), splat(c))[0]; }
#endif

#define IN_PARTS(name, which, type)                                    \
  FUNC Ints name(Ints a, Ints b) {                                     \
    typedef type Parts __attribute__((vector_size(4 * VECTOR)));       \
    return (Ints)__builtin_elementwise_##which((Parts)a, (Parts)b);    \
  }
IN_PARTS(min_bytes, min, u8) IN_PARTS(min_halves, min, u16)
IN_PARTS(max_bytes, max, u8) IN_PARTS(max_halves, max, u16)

#define saturate(v) min(max(v, splat(0)), splat(1))
// Adding a power of two 13 places above v's last kept bit makes the adder do the rounding.
FUNC Ints half_bits(Floats v) {
  const Ints exponent = max(float_bits(v) & 0x7f800000, splat_int(0x38800000));
  const Ints sum = float_bits(bits_float(exponent + (13 << 23)) + fabs(v));
  const Ints size = ((exponent - 0x38800000) >> 13) + (sum & 0xfff);
  return (fabs(v) < 65520 ? size : splat_int(0x7c00)) | (float_bits(v) >> 16 & 0x8000);
}

#if VECTOR == 16 && defined(__AVX512VNNI__) || VECTOR == 8 && defined(__AVXVNNI__)
#define DOT_WIDTH 4
#define DOT_BIAS 128  // VNNI multiplies unsigned bytes by signed ones
FUNC Ints dot_words(Ints sum, int a, Ints b) {
#if VECTOR == 16
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(splat_int(a)), "v"(b));
#else
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(splat_int(a)), "x"(b));
#endif
  return sum;
}
#elif defined(__ARM_FEATURE_DOTPROD)
#define DOT_WIDTH 4
#define DOT_BIAS 0
FUNC Ints dot_words(Ints sum, int a, Ints b) {
  __asm__("udot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(splat_int(a)), "w"(b));
  return sum;
}
#else
#define DOT_WIDTH 2  // each widened to 16 bits
#define DOT_BIAS 0
FUNC Ints dot_words(Ints sum, int a, Ints b) {
#ifdef __x86_64__
  typedef short Shorts __attribute__((vector_size(4 * VECTOR)));
  const Shorts left = (Shorts)splat_int(a), right = (Shorts)b;
#endif
#if VECTOR == 16
  return sum + (Ints)__builtin_ia32_pmaddwd512(left, right);
#elif VECTOR == 8
  return sum + (Ints)__builtin_ia32_pmaddwd256(left, right);
#elif defined(__x86_64__)
  return sum + (Ints)__builtin_ia32_pmaddwd128(left, right);
#else
  return sum + (a & 0xffff) * (b & 0xffff) + (a >> 16) * (b >> 16);
#endif
}
#endif
