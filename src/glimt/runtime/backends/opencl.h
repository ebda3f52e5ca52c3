// The dialect of prelude.h, for OpenCL C 1.2.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef uint u32;
typedef long i64;
typedef ulong u64;

#define KERNEL(name) __kernel __attribute__((reqd_work_group_size(TEAM_X, TEAM_Y, 1))) void name
#define FUNC static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local __attribute__((aligned(16)))
#define IN_SHARED __local

#define TILE_X ((int)get_group_id(0))
#define TILE_Y ((int)get_group_id(1))
#define TILE_Z ((int)get_group_id(2))
#define TILES_X ((int)get_num_groups(0))
#define LANE_X ((int)get_local_id(0))
#define LANE_Y (TEAM_Y == 1 ? 0 : (int)get_local_id(1))
#define team_sync() barrier(CLK_LOCAL_MEM_FENCE)
#define team_sync_global() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define global_add(p, v) atomic_add(p, v)
#define global_exchange(p, v) atomic_xchg(p, v)
#define global_compare_exchange(p, expected, v) atomic_cmpxchg(p, expected, v)
#define global_min(p, v) atomic_min(p, v)
#define global_max(p, v) atomic_max(p, v)
#define shared_min(p, v) ((void)atomic_min(p, v))
#define shared_add(p, v) ((void)atomic_add(p, v))
#define shared_max(p, v) ((void)atomic_max(p, v))
#define shared_fetch_min(p, v) atomic_min(p, v)
#if NVIDIA_GENERATION >= 7
#define global_load(p) (*(volatile GLOBAL int *)(p))
#define shared_load(p) (*(volatile IN_SHARED int *)(p))
#else  // OpenCL 1.2 has no atomic load
#define global_load(p) atomic_or(p, 0)
#define shared_load(p) atomic_or(p, 0)
#endif
#define count_bits(v) ((int)popcount((u32)(v)))
FUNC int lowest_bit(u32 v) { return 31 - (int)clz(v & -v); }
FUNC u32 pick_bytes(u32 a, u32 b, u32 which) {
  u32 picked = 0;
#if NVIDIA_GENERATION >= 7
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(a), "r"(b), "r"(which));
#else
#define PICKED(i) (((which >> 4 * i & 4 ? b : a) >> 8 * (which >> 4 * i & 3) & 255) << 8 * i)
  picked = PICKED(0) | PICKED(1) | PICKED(2) | PICKED(3);
#endif
  return picked;
}

FUNC GLOBAL u8 *advance_bytes(GLOBAL u8 *p, int count, int bytes) {
#if NVIDIA_GENERATION >= 7  // as in cuda.h
  __asm__("{ .reg .b32 lo, hi; mov.b64 {lo, hi}, %0;"
          "  mad.lo.cc.u32 lo, %1, %2, lo; madc.hi.u32 hi, %1, %2, hi; mov.b64 %0, {lo, hi}; }"
          : "+l"(p) : "r"(count), "r"(bytes));
  return p;
#else
  return p + (i64)count * bytes;
#endif
}
#define advance(p, count, bytes) ((__typeof__((p) + 0))advance_bytes((GLOBAL u8 *)(p), count, bytes))

#define VECTOR 1
#define float_bits(v) as_int(v)
#define bits_float(v) as_float(v)
#define double_bits(v) as_long(v)
#define bits_double(v) as_double(v)
#define saturate(v) clamp(v, 0.0f, 1.0f)
FUNC int half_bits(float v) {
  u16 bits;
  vstore_half_rte(v, 0, (half *)&bits);
  return bits;
}

FUNC int bytes_from(int low, int high, int shift) { return (int)(upsample((u32)high, (u32)low) >> (8 * shift & 31)); }
FUNC int min_halves(int a, int b) {
#if NVIDIA_GENERATION >= 9
  __asm__("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return (int)(min((u32)a & 0xffffu, (u32)b & 0xffffu) | min((u32)a & 0xffff0000u, (u32)b & 0xffff0000u));
#endif
}
FUNC int max_halves(int a, int b) {
#if NVIDIA_GENERATION >= 9
  __asm__("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return a ^ b ^ min_halves(a, b);
#endif
}
FUNC int add_difference(int sum, int a, int b) {
#if NVIDIA_GENERATION >= 7
  __asm__("sad.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + (int)abs(a - b);
#endif
}

#define DOT_WIDTH 4
#define DOT_BIAS 0
FUNC int dot_words(int sum, int a, int b) {
#if NVIDIA_GENERATION >= 7
  __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
#endif
  return sum;
}

FUNC int dot_halves(int sum, int a, int b, bool high) {
#if NVIDIA_GENERATION >= 7
  if (high) __asm__("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  else __asm__("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + (i16)a * (b >> 16 * high & 255) + (a >> 16) * (b >> 16 * high + 8 & 255);
#endif
}
