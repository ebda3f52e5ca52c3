// dst = COMBINE(a, b, c, option) for every value, where a header before this file defines COMBINE.
// The arrays are frames of `pixels` pixels with CHANNELS values each. An operand's frames lie its `step`
// apart, which is 0 if one frame serves all. A team takes TILE pixels of frame TILE_Y.
#include "runtime/elementwise/values.h"

// An operand's FORM, as in launch.py:
#define FULL 0
#define PER_PIXEL 1  // one value for all channels
#define CONSTANT 2   // one pixel, in `constants`

typedef struct { i64 option; A a[4]; B b[4]; C c[4]; } Constants;

#define LENGTH(form) (form == FULL ? CHANNELS : 1)
#define VALUE(X, x, from, pixel, channel) \
  decoded(X##_ENCODING, X##_FORM == CONSTANT ? constants.x[channel] : from[X##_FORM == FULL ? (pixel) * CHANNELS + channel : (pixel)])
#define RESULT(from_a, from_b, from_c, pixel, channel)                                       \
  COMBINE(VALUE(A, a, from_a, pixel, channel), VALUE(B, b, from_b, pixel, channel), \
          VALUE(C, c, from_c, pixel, channel), (int)constants.option)

// On a GPU a lane takes a GROUP of pixels, which it moves in pieces of up to 16 bytes.
#define GROUP_OF(T, length) struct __attribute__((aligned(GROUP * sizeof(T)))) { T at[GROUP * (length)]; }
typedef GROUP_OF(A, LENGTH(A_FORM)) GroupA;
typedef GROUP_OF(B, LENGTH(B_FORM)) GroupB;
typedef GROUP_OF(C, LENGTH(C_FORM)) GroupC;
typedef GROUP_OF(OUT, CHANNELS) GroupOut;
typedef GROUP_OF(OUT, 1) Piece;
#define STAGED (CHANNELS > 1)
#define MISALIGNMENT(p) ((u64)(p) % (GROUP * sizeof(*(p))))

// A CPU's own prefetching stops at each page. So it takes a STRETCH of pixels from each of several PARTS of the tile
// in turn, which keeps more loads under way, and asks for one that is some way ahead.
#define STRETCH 256
#define PARTS (CHANNELS == 1 ? 3 : 1)
#define PREFETCH(p, length) \
  UNROLLED(line, STRETCH * (length) * sizeof(*p) / 64) __builtin_prefetch((const u8 *)(p + start * (length)) + 2048 / PARTS + 64 * line)

KERNEL(elementwise)(GLOBAL const A *restrict a, GLOBAL const B *restrict b, GLOBAL const C *restrict c,
                    GLOBAL OUT *restrict dst, i64 pixels, i64 a_step, i64 b_step, i64 c_step, Constants constants) {
  const i64 first = (i64)TILE_X * TILE;
  const int length = (int)min(pixels - first, (i64)TILE);
  if (A_FORM != CONSTANT) a += TILE_Y * a_step + first * LENGTH(A_FORM);
  if (B_FORM != CONSTANT) b += TILE_Y * b_step + first * LENGTH(B_FORM);
  if (C_FORM != CONSTANT) c += TILE_Y * c_step + first * LENGTH(C_FORM);
  dst += (TILE_Y * pixels + first) * CHANNELS;

  int done = 0;
#if GROUP > 1
#if STAGED
  SHARED GroupOut staged[TILE / GROUP];
#endif
  if (!(MISALIGNMENT(a) | MISALIGNMENT(b) | MISALIGNMENT(c) | MISALIGNMENT(dst))) {
    done = length / GROUP * GROUP;
    FOR_TEAM(i, length / GROUP) {
      GroupA some_a;
      GroupB some_b;
      GroupC some_c;
      GroupOut results;
      if (A_FORM != CONSTANT) some_a = ((GLOBAL const GroupA *)a)[i];
      if (B_FORM != CONSTANT) some_b = ((GLOBAL const GroupB *)b)[i];
      if (C_FORM != CONSTANT) some_c = ((GLOBAL const GroupC *)c)[i];
      UNROLLED(pixel, GROUP) UNROLLED(channel, CHANNELS)
        results.at[pixel * CHANNELS + channel] = RESULT(some_a.at, some_b.at, some_c.at, pixel, channel);
#if STAGED
      staged[i] = results;
#else
      ((GLOBAL GroupOut *)dst)[i] = results;
#endif
    }
  }
#if STAGED
  // A group has a piece for each channel. Through team memory, neighbouring lanes store neighbouring pieces.
  team_sync();
  FOR_TEAM(i, done / GROUP * CHANNELS) ((GLOBAL Piece *)dst)[i] = ((IN_SHARED const Piece *)staged)[i];
#endif
#elif VECTOR > 1
  const int part = length / (PARTS * STRETCH) * STRETCH;
  done = PARTS * part;
  for (i64 step = 0; step < part; step += STRETCH) ROLLED for (i64 start = step; start < done; start += part) {
    if (A_FORM != CONSTANT) PREFETCH(a, LENGTH(A_FORM));
    if (B_FORM != CONSTANT) PREFETCH(b, LENGTH(B_FORM));
    if (C_FORM != CONSTANT) PREFETCH(c, LENGTH(C_FORM));
    PREFETCH(dst, CHANNELS);
    _Pragma("clang loop vectorize(enable) unroll(disable)")
    for (i64 i = 0; i < STRETCH; i++)
      UNROLLED(channel, CHANNELS) dst[(start + i) * CHANNELS + channel] = RESULT(a, b, c, start + i, channel);
  }
#endif
  for (i64 pixel = done + LANE; pixel < length; pixel += TEAM)
    UNROLLED(channel, CHANNELS) dst[pixel * CHANNELS + channel] = RESULT(a, b, c, pixel, channel);
}
