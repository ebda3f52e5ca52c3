// Luma (ITU-R BT.601): 0.299 R + 0.587 G + 0.114 B for frames of `pixels` pixels.
// Integers are rounded exactly, halves to even. With fewer than three CHANNELS, the first is the grey.
// With BGR, blue comes first.
// A team makes TILE pixels of frame TILE_Y.
#define STEP (PLANAR ? 1 : CHANNELS)  // from one pixel to the next
#define BY_WORDS (IS_BYTE && STEP >= 3)
#define IN PIXEL
#define STRIP_LENGTH (VECTOR == 1 ? 4 * STEP : VECTOR * STEP)
#define WIDE_STEP (CHANNELS == 4 ? 4 : 3)
#include "image/color/loading.h"

#if IS_FLOAT
FUNC Floats luma(Floats red, Floats green, Floats blue) { return fma(splat(0.114f), blue, fma(splat(0.587f), green, 0.299f * red)); }
#define LEVELS(v) to_floats(v)
#elif IS_BYTE
// These sums are exact in floats. With 3000, unlike 1000, a product by the reciprocal keeps every half exact.
FUNC Ints luma(Floats red, Floats green, Floats blue) {
  return round_small(fma(splat(3 * 114), blue, fma(splat(3 * 587), green, 3 * 299 * red)) * (1.0f / 3000));
}
#define LEVELS(v) to_floats(v)
#else
#if VECTOR == 1
typedef u32 Unsigned;
#else
typedef VECTOR_OF(u32, VECTOR) Unsigned;
#endif
FUNC Ints luma(Ints red, Ints green, Ints blue) {
  // The even offset keeps int16 sums positive, so that division rounds down.
  const Unsigned thousandths = (Unsigned)(299 * red + 587 * green + 114 * blue + 32768000 + 500);
  const Unsigned rounded_up = thousandths / 1000;
  return (Ints)(thousandths == rounded_up * 1000 ? rounded_up & ~1u : rounded_up) - 32768;
}
#define LEVELS(v) to_ints(v)
#endif
#define LUMA_OF(color) luma(color(2 * BGR), color(1), color(2 * !BGR))

// The processor's own prefetching stops at each page.
#define prefetch_ahead(p, bytes) UNROLLED(line, ((bytes) + 63) / 64) __builtin_prefetch((const u8 *)(p) + 4096 + 64 * line)

// `convert_words` makes 4 * VECTOR pixels of interleaved bytes, and reads up to 4 bytes past them.
#if BY_WORDS && VECTOR == 1
FUNC void convert_words(GLOBAL u8 *out, GLOBAL const u8 *pixels) {
  Strip strip;
  fetch_inside(&strip, pixels, STRIP_LENGTH);
  u32 word = 0;
#define IN_STRIP(c) samples(&strip, v, STEP, c, 0)
  UNROLLED(v, 4) word += (u32)LUMA_OF(IN_STRIP) << 8 * v;
  *(GLOBAL u32 *)out = word;
}
#elif BY_WORDS
// No byte leaves its 128 bits of a register, since on x86 that costs several times more. So each 128 bits make 16
// adjacent pixels, four from each of four loads.
FUNC void convert_words(u8 *out, const u8 *pixels) {
  typedef VECTOR_OF(u8, 4 * VECTOR) Bytes;
  typedef VECTOR_OF(u8, 16) Sixteen __attribute__((aligned(1)));
  prefetch_ahead(pixels, 4 * VECTOR * STEP);
  Ints words = splat_int(0);
  UNROLLED(v, 4) {
    Bytes loaded, colors[3];
    UNROLLED(group, VECTOR / 4) ((Sixteen *)&loaded)[group] = *(const Sixteen *)(pixels + (16 * group + 4 * v) * STEP);
    loaded = opaque(loaded);  // or clang shuffles each load apart
    UNROLLED(c, 3) UNROLLED(i, 4 * VECTOR) colors[c][i] = i % 4 ? 0 : loaded[i / 16 * 16 + i % 16 / 4 * STEP + c];
#define IN_COLORS(c) to_floats(__builtin_bit_cast(Ints, colors[c]))
    words += LUMA_OF(IN_COLORS) << 8 * v;
  }
  Bytes in_order;
  UNROLLED(i, 4 * VECTOR) in_order[i] = __builtin_bit_cast(Bytes, words)[i / 16 * 16 + i % 4 * 4 + i % 16 / 4];
  __builtin_memcpy(out, &in_order, sizeof in_order);
}
#endif

KERNEL(to_gray)(GLOBAL const PIXEL *restrict src, GLOBAL PIXEL *restrict dst, i64 pixels) {
  const i64 first = (i64)TILE_X * TILE, next_channel = PLANAR ? pixels : 1;
  int count = min(pixels - first, (i64)TILE);
  src += TILE_Y * pixels * CHANNELS + first * STEP;
  dst += TILE_Y * pixels + first;
#if BY_WORDS
  const int done = VECTOR == 1 && (u64)dst % 4 ? 0 : (int)min(max(pixels - first - 2, (i64)0), (i64)TILE) & -4 * VECTOR;
  if (VECTOR == 1 && done == TILE) {  // a constant count puts all of a lane's loads in flight together
    UNROLLED(k, VECTOR == 1 ? TILE / TEAM_X / 4 : 0) convert_words(dst + 4 * (k * TEAM_X + LANE_X), src + 4 * (k * TEAM_X + LANE_X) * STEP);
  } else {
    ROLLED FOR_X(i, done / (4 * VECTOR)) convert_words(dst + i * 4 * VECTOR, src + i * 4 * VECTOR * STEP);
  }
  src += done * STEP, dst += done, count -= done;
#endif

#if CHANNELS < 3
  FOR_X(i, count) dst[i] = src[i * STEP];
#elif VECTOR == 1
#define COLOR(c) LEVELS(src[i * STEP + (c) * next_channel])
  FOR_X(i, count) dst[i] = LUMA_OF(COLOR);
#else
  const i64 whole = count / VECTOR * VECTOR;
  UNROLLED(is_whole, 2) for (i64 i = is_whole ? 0 : whole; i < (is_whole ? whole : count); i += VECTOR) {
    STRIPS(strips, 3);
    UNROLLED(c, PLANAR ? 3 : 1) fetch(&strips[c], src + c * next_channel, i, VECTOR, count, STEP, STEP, 1, is_whole);
    prefetch_ahead(src + i * STEP, STRIP_LENGTH * IN_BYTES);
#define COLOR(c) LEVELS(as_stored(&strips[PLANAR * (c)], 0, STEP, !PLANAR * (c)))
    PIXEL last[VECTOR];
    store_floats(is_whole ? dst + i : last, LUMA_OF(COLOR));
    if (!is_whole) __builtin_memcpy(dst + i, last, (count - i) * sizeof(PIXEL));
  }
#endif
}
