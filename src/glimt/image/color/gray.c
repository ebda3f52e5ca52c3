// Luma (ITU-R BT.601): 0.299 R + 0.587 G + 0.114 B for frames of `pixels` pixels.
// Integers are rounded exactly, halves to even. With fewer than three CHANNELS, the first is the grey.
// With BGR, blue comes first.
// A team makes TILE pixels of frame TILE_Y.
#define STEP (PLANAR ? 1 : CHANNELS)  // from one pixel to the next

#if VECTOR == 1
typedef u32 Unsigned;
#else
typedef VECTOR_OF(u32, VECTOR) Unsigned;
#define IN PIXEL
#define STRIP_LENGTH (VECTOR * STEP)
#define WIDE_STEP (CHANNELS == 4 ? 4 : 3)
#include "image/color/loading.h"
#include "primitives/maths/elementary.h"
#endif

#if IS_FLOAT
FUNC Floats luma(Floats red, Floats green, Floats blue) { return fma(splat(0.114f), blue, fma(splat(0.587f), green, 0.299f * red)); }
#define LEVELS(v) to_floats(v)
#elif VECTOR > 1 && IS_BYTE
// These sums are exact in floats, and so is a quotient that lies halfway. A CPU multiplies floats faster than ints.
FUNC Ints luma(Floats red, Floats green, Floats blue) { return round_small(fma(splat(114), blue, fma(splat(587), green, 299 * red)) / 1000); }
#define LEVELS(v) (v)
#else
FUNC Ints luma(Ints red, Ints green, Ints blue) {
  // The even offset keeps int16 sums positive, so that division rounds down.
  const Unsigned thousandths = (Unsigned)(299 * red + 587 * green + 114 * blue + 32768000 + 500);
  const Unsigned rounded_up = thousandths / 1000;
  return (Ints)(thousandths == rounded_up * 1000 ? rounded_up & ~1u : rounded_up) - 32768;
}
#define LEVELS(v) to_ints(v)
#endif

KERNEL(to_gray)(GLOBAL const PIXEL *restrict src, GLOBAL PIXEL *restrict dst, i64 pixels) {
  const i64 first = (i64)TILE_X * TILE, next_channel = PLANAR ? pixels : 1;
  const int count = min(pixels - first, (i64)TILE);
  src += TILE_Y * pixels * CHANNELS + first * STEP;
  dst += TILE_Y * pixels + first;
#if CHANNELS < 3
  FOR_X(i, count) dst[i] = src[i * STEP];
#elif VECTOR == 1
#define COLOR(c) LEVELS(src[i * STEP + (c) * next_channel])
  FOR_X(i, count) dst[i] = luma(COLOR(2 * BGR), COLOR(1), COLOR(2 * !BGR));
#else
  const i64 whole = count / VECTOR * VECTOR;
  UNROLLED(is_whole, 2) for (i64 i = is_whole ? 0 : whole; i < (is_whole ? whole : count); i += VECTOR) {
    STRIPS(strips, 3);
    UNROLLED(c, PLANAR ? 3 : 1) fetch(&strips[c], src + c * next_channel, i, VECTOR, count, STEP, STEP, 1, is_whole);
    // The processor's own prefetching stops at each page.
    UNROLLED(line, (STRIP_LENGTH * IN_BYTES + 63) / 64) __builtin_prefetch((const u8 *)(src + i * STEP) + 4096 + 64 * line);
#define COLOR(c) LEVELS(as_stored(&strips[PLANAR * (c)], 0, STEP, !PLANAR * (c)))
    PIXEL last[VECTOR];
    store_floats(is_whole ? dst + i : last, luma(COLOR(2 * BGR), COLOR(1), COLOR(2 * !BGR)));
    if (!is_whole) __builtin_memcpy(dst + i, last, (count - i) * sizeof(PIXEL));
  }
#endif
}
