// Reading a frame's pixels of type OUT, as the bilateral filter holds them. Its CHANNELS are interleaved, or PLANAR.
// Without HAS_HOLES, no pixel is a hole. With COPIES, they are also bytes, and a GPU looks their weights up.
#include "primitives/pixels/border.h"

// A hole becomes a value so far from all others that its weight is exactly 0.
#define LARGEST_VALUE 1e30f
#define FAR 4e30f

#if COPIES
// Pixels are integers, scaled so that a difference is an offset into the table. Each lane of a warp may have its
// own copy of the table, in a bank of its own.
typedef int Stored, Values;
#define SCALE (4 * COPIES)
#define LEVELS (255 * CHANNELS + 1)
#define load_values load_ints
#else
typedef float Stored;
typedef Floats Values;
#define SCALE 1
#define load_values load_floats
#endif

typedef struct { Values of[CHANNELS]; } Pixels;
typedef struct { int width, height, mode; float cval, hole; } Frame;

#define STEP (PLANAR ? 1 : CHANNELS)  // from a pixel to the next
#define PLACE_IN(image, y, x, channel) \
  advance(image + (x) * STEP + (PLANAR ? (i64)(channel) * frame.height * frame.width : channel), y, frame.width * STEP * (int)sizeof(OUT))

#if VECTOR > 1 && STEP > 1
#include "image/filters/bilateral/channels.h"
#endif

// Scaled, or with their holes moved far away.
FUNC Pixels prepared(Pixels pixels, Frame frame) {
#if COPIES
  UNROLLED(c, CHANNELS) pixels.of[c] *= SCALE;
#elif HAS_HOLES
  Ints is_marked = splat_int(-1), is_sound = splat_int(-1);
  UNROLLED(c, CHANNELS) is_marked &= pixels.of[c] == frame.hole, is_sound &= fabs(pixels.of[c]) <= LARGEST_VALUE;
  UNROLLED(c, CHANNELS) pixels.of[c] = (is_sound & ~is_marked) != 0 ? pixels.of[c] : splat(FAR);
#endif
  return pixels;
}

// VECTOR pixels from x on, all within the frame.
FUNC Pixels inner_pixels(GLOBAL const OUT *src, Frame frame, int y, int x) {
  Pixels pixels;
#if VECTOR > 1 && STEP > 1
  Floats in_order[CHANNELS];
  UNROLLED(c, CHANNELS) in_order[c] = load_floats(PLACE_IN(src, y, x, 0) + c * VECTOR);
  split_channels(pixels.of, in_order);
#else
  UNROLLED(c, CHANNELS) pixels.of[c] = load_values(PLACE_IN(src, y, x, c));
#endif
  return pixels;
}

FUNC Pixels any_pixels(GLOBAL const OUT *src, Frame frame, int y, int x) {
  const int row = border_index(y, frame.height, frame.mode);
  if (VECTOR > 1 && row >= 0 && x >= 0 && x + VECTOR <= frame.width) return inner_pixels(src, frame, row, x);
  Stored values[CHANNELS][VECTOR];
  ROLLED for (int k = 0; k < VECTOR; k++) {
    const int column = border_index(x + k, frame.width, frame.mode);
    UNROLLED(c, CHANNELS) values[c][k] = (row | column) < 0 ? (Stored)frame.cval : *PLACE_IN(src, row, column, c);
  }
  Pixels pixels;
  UNROLLED(c, CHANNELS) pixels.of[c] = load_values(values[c]);
  return pixels;
}
