// The dialect of prelude.h, for NVRTC.
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

// A launch too tall for one grid is made in parts, each told where it starts.
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(TEAM_X * TEAM_Y) name WITH_FIRST_TILE
#define WITH_FIRST_TILE(...) (__VA_ARGS__, int first_tile_y, int first_tile_z)
#define FUNC __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__ __align__(16)
#define IN_SHARED
#define restrict __restrict__

#define TILE_X ((int)blockIdx.x)
#define TILE_Y ((int)blockIdx.y + first_tile_y)
#define TILE_Z ((int)blockIdx.z + first_tile_z)
#define TILES_X ((int)gridDim.x)
#define LANE_X ((int)threadIdx.x)
#define LANE_Y (TEAM_Y == 1 ? 0 : (int)threadIdx.y)
#define team_sync() __syncthreads()
#define team_sync_global() __syncthreads()

#define global_add(p, v) atomicAdd(p, v)
#define global_exchange(p, v) atomicExch(p, v)
#define global_compare_exchange(p, expected, v) atomicCAS(p, expected, v)
#define global_min(p, v) atomicMin(p, v)
#define global_max(p, v) atomicMax(p, v)
#define shared_min(p, v) ((void)atomicMin(p, v))
#define shared_add(p, v) ((void)atomicAdd(p, v))
#define shared_max(p, v) ((void)atomicMax(p, v))
#define shared_fetch_min(p, v) atomicMin(p, v)
#define global_load(p) (*(volatile int *)(p))
#define shared_load(p) (*(volatile int *)(p))
#define lowest_bit(v) (__ffs(v) - 1)
#define count_bits(v) __popc(v)
#define pick_bytes(a, b, which) __byte_perm(a, b, which)

// Written with a carry, this becomes one IMAD.WIDE. As C, or as mad.wide, it becomes three or more.
template <class T> FUNC T *advance(T *p, int count, int bytes) {
  asm("{ .reg .b32 lo, hi; mov.b64 {lo, hi}, %0;"
      "  mad.lo.cc.u32 lo, %1, %2, lo; madc.hi.u32 hi, %1, %2, hi; mov.b64 %0, {lo, hi}; }"
      : "+l"(p) : "r"(count), "r"(bytes));
  __builtin_assume(__isGlobal(p));
  return p;
}

#define VECTOR 1
#define bits_float(v) __int_as_float(v)
#define double_bits(v) __double_as_longlong(v)
#define bits_double(v) __longlong_as_double(v)

// CUDA's intrinsics would round a double to a float without a word, and its own fma widens a mix of the two.
// With these overloads each keeps its precision, or does not compile.
FUNC float exact_fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
FUNC double exact_fma(double a, double b, double c) { return __fma_rn(a, b, c); }
#define fma(a, b, c) exact_fma(a, b, c)
FUNC int float_bits(float v) { return __float_as_int(v); }
FUNC float clamp_to_unit(float v) { return __saturatef(v); }
#define saturate(v) clamp_to_unit(v)
__device__ int float_bits(double) = delete;
__device__ float clamp_to_unit(double) = delete;
__device__ int half_bits(double) = delete;

FUNC int half_bits(float v) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(v));
  return bits;
}

#define bytes_from(low, high, shift) ((int)__funnelshift_r(low, high, 8 * (shift)))
#define min_halves(a, b) ((int)__vminu2(a, b))
#define max_halves(a, b) ((int)__vmaxu2(a, b))
#define add_difference(sum, a, b) ((int)__sad(a, b, sum))

#define SATURATED(type, ptx)                                             \
  FUNC int saturated_##type(float v) {                                   \
    int rounded;                                                         \
    asm("cvt.rni.sat." ptx ".f32 %0, %1;" : "=r"(rounded) : "f"(v));     \
    return rounded;                                                      \
  }
SATURATED(u8, "u8") SATURATED(u16, "u16") SATURATED(i16, "s16")

#if __CUDA_ARCH__ >= 750
FUNC u32 push_bytes(float low, float high, u32 word) {
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(__float2int_rn(high)), "r"(__float2int_rn(low)));
  return word;
}
#define saturated_bytes(a, b, c, d) push_bytes(a, b, push_bytes(c, d, 0))
#endif

#define DOT_WIDTH 4
#define DOT_BIAS 0
FUNC int dot_words(int sum, int a, int b) {
#if __CUDA_ARCH__ >= 610
  asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
#endif
  return sum;
}

FUNC int dot_halves(int sum, int a, int b, bool high) {
#if __CUDA_ARCH__ >= 610
  if (high) asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  else asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + (i16)a * (b >> 16 * high & 255) + (a >> 16) * (b >> 16 * high + 8 & 255);
#endif
}
