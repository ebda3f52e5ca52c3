// Storing float results as pixels of type OUT. Integers round halves to even, then saturate;
// NaN becomes 0.
#define LOWEST_u8 0
#define LOWEST_u16 0
#define LOWEST_i16 (-32768)
#define HIGHEST_u8 255
#define HIGHEST_u16 65535
#define HIGHEST_i16 32767
#define HIGHEST_float 0
#define OUT_LOWEST PASTE(LOWEST_, OUT)
#define OUT_HIGHEST PASTE(HIGHEST_, OUT)

#if OUT_HIGHEST && defined(SATURATED)
#define to_pixels(v) PASTE(saturated_, OUT)(v)
#elif OUT_HIGHEST
#include "primitives/maths/elementary.h"
FUNC Ints to_pixels(Floats v) {
  if (OUT_LOWEST < 0) v = v == v ? v : splat(0);
  return round_small(min(v > OUT_LOWEST ? v : splat(OUT_LOWEST), splat(OUT_HIGHEST)));
}
#else
#define to_pixels(v) (v)
#endif

// Stores the first `count` of VECTOR adjacent results, or all if there are fewer.
FUNC void store_some(GLOBAL OUT *out, Floats values, int count) {
  if (count >= VECTOR) store_floats(out, to_pixels(values));
#if VECTOR > 1
  else if (count > 0) {
    OUT pixels[VECTOR];
    store_floats(pixels, to_pixels(values));
    UNROLLED(bit, __builtin_ctz(VECTOR)) if (count >> bit & 1) {
      const int done = count >> (bit + 1) << (bit + 1);
      __builtin_memcpy(out + done, pixels + done, sizeof(OUT) << bit);
    }
  }
#endif
}

#if VECTOR == 1 && OUT_HIGHEST == 255
// Four results as a word of bytes.
FUNC u32 four_bytes(const float *sums) {
#ifdef saturated_bytes
  return saturated_bytes(sums[0], sums[1], sums[2], sums[3]);
#else
  const u32 low = pick_bytes(to_pixels(sums[0]), to_pixels(sums[1]), 0x40);
  const u32 high = pick_bytes(to_pixels(sums[2]), to_pixels(sums[3]), 0x40);
  return pick_bytes(low, high, 0x5410);
#endif
}
#endif

#define FOUR_OF_u16 ushort4
#define FOUR_OF_i16 short4
#define FOUR_OF_float float4

#if VECTOR == 1
// `out` is aligned to four pixels.
FUNC void store_aligned_four(GLOBAL OUT *out, const float *sums) {
#if OUT_HIGHEST == 255
  *(GLOBAL u32 *)out = four_bytes(sums);
#else
  PASTE(FOUR_OF_, OUT) four;
  four.x = to_pixels(sums[0]), four.y = to_pixels(sums[1]);
  four.z = to_pixels(sums[2]), four.w = to_pixels(sums[3]);
  *(GLOBAL PASTE(FOUR_OF_, OUT) *)out = four;
#endif
}
#endif

// Stores the first `count` of 4 * VECTOR adjacent results, or all if there are fewer.
FUNC void store_four(GLOBAL OUT *out, const Floats *sums, int count) {
#if VECTOR == 1
  if (count >= 4 && (u64)out % (4 * sizeof(OUT)) == 0) store_aligned_four(out, sums);
  else UNROLLED(v, 4) if (v < count) out[v] = to_pixels(sums[v]);
#else
  if (count >= 4 * VECTOR) UNROLLED(v, 4) store_floats(out + v * VECTOR, to_pixels(sums[v]));
  else UNROLLED(v, 4) store_some(out + v * VECTOR, sums[v], count - v * VECTOR);
#endif
}
