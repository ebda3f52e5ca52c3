// Reading the source of a resize as floats, a piece of a row at a time. A piece is RUN vectors of units.
//
// Without YUV a unit is one value of type IN, and a row has CHANNELS for each pixel. With YUV a unit is a pixel,
// which becomes red, green and blue from 0 to 1 as in yuv_to_rgb.c with nearest chroma; LUMA_STEP, CHROMA_STEP,
// HALF_X and HALF_Y are as there. Converting before filtering clips each pixel as `yuv_to_rgb` would.
#if !YUV
#define LUMA_STEP 1
#define CHROMA_STEP 0
#define HALF_X 0
#define HALF_Y 0
#define V_FIRST 0
#endif
#define PIECE (RUN * VECTOR)
#define PARTS (YUV ? 3 : 1)                   // floats that a unit becomes
#define UNITS_IN_PIXEL (YUV ? 1 : CHANNELS)
#define CHROMA_PIECE (PIECE >> HALF_X)
#define STRIP_LENGTH (2 * PIECE)
#define WIDE_STEP 4
#include "image/color/loading.h"

// Where the planes of some frames lie, in bytes. Without YUV only the first counts.
typedef struct {
  i64 start[3], stride[3];
  int pitch[3], width, height;
  float luma_zero, chroma_zero, luma_gain, red_by_v, green_by_u, green_by_v, blue_by_u;
} Frames;

typedef struct { GLOBAL const IN *at[3]; } Planes;

FUNC GLOBAL const IN *plane_of(GLOBAL const IN *array, Frames frames, int plane, int frame) {
  return (GLOBAL const IN *)((GLOBAL const u8 *)array + frames.start[plane] + frame * frames.stride[plane]);
}

// How a piece may be loaded. INSIDE and ALIGNED read a little past it.
enum { CLAMPED, INSIDE, ALIGNED };

// Whether rows before `end_row` may be read up to unit `end`. What spills into later rows is not used.
FUNC bool has_room(Frames frames, int end, int end_row) {
  const int units = frames.width * UNITS_IN_PIXEL, later_rows = max(frames.height - end_row, 0) >> HALF_Y;
  return end + 16 - units <= min(units, 4096) * min(later_rows, 4096);
}

#if VECTOR == 1
#define LUMA_BYTES (PIECE * LUMA_STEP * IN_BYTES)
#define CHROMA_BYTES (CHROMA_PIECE * CHROMA_STEP * IN_BYTES)

FUNC bool is_aligned(Planes planes, Frames frames) {
  u32 low_bits = ((u32)(u64)planes.at[0] | frames.pitch[0]) & (LUMA_BYTES - 1);
  if (CHROMA_STEP) low_bits |= ((u32)(u64)planes.at[1] | frames.pitch[1]) & (CHROMA_BYTES - 1);
  if (CHROMA_STEP == 1) low_bits |= ((u32)(u64)planes.at[2] | frames.pitch[2]) & (CHROMA_BYTES - 1);
  return !low_bits;
}

FUNC void fetch_aligned(Strip *strip, GLOBAL const IN *start, int bytes) {
  if (bytes == 2) strip->words[0] = *(GLOBAL const u16 *)start;
  if (bytes == 4) strip->words[0] = *(GLOBAL const u32 *)start;
  if (bytes == 8) {
    const uint2 two = *(GLOBAL const uint2 *)start;
    strip->words[0] = two.x, strip->words[1] = two.y;
  }
  if (bytes == 16) {
    const uint4 four = *(GLOBAL const uint4 *)start;
    u32 *words = strip->words;
    words[0] = four.x, words[1] = four.y, words[2] = four.z, words[3] = four.w;
  }
}

// `fetch_inside` at start + more, which is a whole number of words further and so has the same skew.
FUNC void fetch_skewed(Strip *strip, GLOBAL const IN *start, int more, int length) {
  const u32 skew = IN_IS_FLOAT ? 0 : (u32)(u64)start & 3;
  GLOBAL const u32 *words = (GLOBAL const u32 *)((GLOBAL const u8 *)start - skew) + more * IN_BYTES / 4;
  UNROLLED(w, (length * IN_BYTES + 3) / 4) strip->words[w] = IN_IS_FLOAT ? words[w] : bytes_from(words[w], words[w + 1], skew);
}
#else
#define fetch_skewed(strip, start, more, length) fetch_inside(strip, (start) + (more), length)
#define fetch_aligned(strip, start, bytes) ((void)0)
#endif

// One plane's part of a piece. `more` is added last, so that a constant costs a GPU no instruction.
FUNC void load_strip(Strip *strip, GLOBAL const IN *plane, int pitch, int y, int x, int more, int count, int width, int step, int parts, int how) {
  GLOBAL const IN *start = advance(plane + x * step, y, pitch);
  if (how == ALIGNED) fetch_aligned(strip, start + more * step, count * step * IN_BYTES);
  else if (how == INSIDE) fetch_skewed(strip, start, more * step, count * step);
  else fetch(strip, advance(plane, y, pitch), x + more, count, width, step, parts, step / 2, 0);
}

// The piece at unit x + more, as three strips: luma or plain values, and the chroma of either plane.
FUNC void load_piece(Strip *strips, Planes planes, Frames frames, int y, int x, int more, int how) {
  load_strip(strips, planes.at[0], frames.pitch[0], y, x, more, PIECE, frames.width * UNITS_IN_PIXEL, LUMA_STEP, 1, how);
  UNROLLED(p, CHROMA_STEP == 1 ? 2 : CHROMA_STEP > 1)
    load_strip(&strips[1 + p], planes.at[1 + p], frames.pitch[1 + p], y >> HALF_Y, x >> HALF_X, more >> HALF_X, CHROMA_PIECE,
               (frames.width + HALF_X) >> HALF_X, CHROMA_STEP, 1 + (CHROMA_STEP > 1), how);
}

FUNC Floats chroma_of(const Strip *strips, Frames frames, int v, int which) {
  return samples(&strips[1 + (CHROMA_STEP == 1 ? which : 0)], (v >> HALF_X) * VECTOR, CHROMA_STEP, which * CHROMA_STEP / 2, frames.chroma_zero);
}

// What chroma adds to one of the PARTS of the piece's vector number v.
FUNC Floats chroma_term(const Strip *strips, Frames frames, int v, int part) {
  if (!CHROMA_STEP) return splat(0);
  const Floats cb = chroma_of(strips, frames, v, V_FIRST), cr = chroma_of(strips, frames, v, !V_FIRST);
  const Floats term = part == 0 ? cr * frames.red_by_v : part == 2 ? cb * frames.blue_by_u : fma(cb, splat(frames.green_by_u), cr * frames.green_by_v);
  return HALF_X ? zip(term, term, v % 2) : term;
}

FUNC Floats color_of(const Strip *luma, Frames frames, int v, Floats term) {
  return saturate(fma(samples(luma, v * VECTOR, LUMA_STEP, 0, frames.luma_zero), splat(frames.luma_gain), term));
}

FUNC Floats piece_value(const Strip *strips, Frames frames, int v, int part) {
  return YUV ? color_of(strips, frames, v, chroma_term(strips, frames, v, part)) : samples(strips, v * VECTOR, 1, 0, 0.0f);
}
