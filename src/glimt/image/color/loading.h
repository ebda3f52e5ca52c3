// Loading a strip: the adjacent samples of one row that a lane works on, at any alignment. Counts and
// steps must be constants, so that a GPU keeps a strip in registers. The including file defines
// STRIP_LENGTH, the most that a strip spans, counting the samples that it steps over, and WIDE_STEP,
// the longest step.
#include "image/color/samples.h"

#if VECTOR == 1
typedef struct { u32 words[(STRIP_LENGTH * IN_BYTES + 3) / 4]; } Strip;

// Reads whole aligned words, so up to 4 bytes on either side of the `length` samples.
FUNC void fetch_inside(Strip *strip, GLOBAL const IN *start, int length) {
  const u32 skew = IN_IS_FLOAT ? 0 : (u32)(u64)start & 3;
  const int count = (length * IN_BYTES + 3) / 4;
  GLOBAL const u32 *words = (GLOBAL const u32 *)((GLOBAL const u8 *)start - skew);
  u32 low = words[0];
  UNROLLED(w, count) {
    const u32 high = words[w + 1];
    strip->words[w] = (u32)(((u64)high << 32 | low) >> 8 * skew);
    low = high;
  }
}

FUNC void clear(Strip *strip) { UNROLLED(w, (STRIP_LENGTH * IN_BYTES + 3) / 4) strip->words[w] = 0; }
FUNC void place(Strip *strip, int at, IN sample) {
  strip->words[at * IN_BYTES / 4] |= (IN_IS_FLOAT ? (u32)float_bits((float)sample) : (u32)(u16)sample) << at * IN_BYTES % 4 * 8;
}
#define EACH_SAMPLE UNROLLED

// Sample `part` of VECTOR pixels that lie `step` samples apart, less `zero`, a whole number.
FUNC Floats samples(const Strip *strip, int pixel, int step, int part, float zero) {
  const int at = (pixel * step + part) * IN_BYTES;
  const u32 word = strip->words[at / 4];
  if (IN_IS_FLOAT) return bits_float(word) - zero;
  // Put into ROUNDER's low bytes, a sample is unpacked and converted by one instruction.
  const u32 which = IN_BYTES == 1 ? 0x7650 + at % 4 : 0x7610 + 0x11 * (at % 4);
  const bool is_signed = (IN)-1 < 0;  // then flipping the top bit adds 32768
  return bits_float(pick_bytes(is_signed ? word ^ 0x80008000u : word, float_bits(ROUNDER), which)) - (ROUNDER + 32768 * is_signed + zero);
}

#else
typedef struct { const IN *start; IN *copy; } Strip;

FUNC void fetch_inside(Strip *strip, const IN *start, int length) { strip->start = start; }
#define clear(strip) ((strip)->start = (strip)->copy)
#define place(strip, at, sample) ((strip)->copy[at] = (sample))
#define EACH_SAMPLE(i, n) for (int i = 0; i < (n); i++)

FUNC Floats as_stored(const Strip *strip, int pixel, int step, int part) {
  const IN *start = strip->start + pixel * step;
  if (step == 1) return load_floats(start);
  const int shift = 8 * IN_BYTES * part, mask = (u16)(IN)65535u;
  if (step * IN_BYTES == 2) return to_floats(load_ints((const u16 *)start) >> shift & mask);
  if (step * IN_BYTES == 4) return to_floats(load_ints((const int *)start) >> shift & mask);
  // Any other step is WIDE_STEP. Left to pick the samples one by one, clang finds no shuffle.
  typedef IN Whole __attribute__((ext_vector_type(WIDE_STEP * VECTOR), aligned(1)));
  const Whole whole = *(const Whole *)start;
#define PICKS_4(pick, at) pick(at), pick(at + WIDE_STEP), pick(at + 2 * WIDE_STEP), pick(at + 3 * WIDE_STEP)
#define PICKS_8(pick, at) PICKS_4(pick, at), PICKS_4(pick, at + 4 * WIDE_STEP)
#define PICKS_16(pick, at) PICKS_8(pick, at), PICKS_8(pick, at + 8 * WIDE_STEP)
#define PICKED(pick, at) __builtin_shufflevector(whole, whole, PASTE(PICKS_, VECTOR)(pick, at))
#define ONE(at) at
#define FOUR(at) at, at + 1, at + 2, at + 3
#define PICK(n) if (part == n) return to_floats(PICKED(ONE, n));
  if (IN_BYTES == 1) {  // the step's first or last word: two shuffles serve all the parts
    const VECTOR_OF(IN, 4 * VECTOR) four = part < 3 ? PICKED(FOUR, 0) : PICKED(FOUR, (WIDE_STEP > 4 ? WIDE_STEP - 4 : 0));
    return to_floats(*(const Ints *)&four >> 8 * (part < 3 ? part : part + 4 - WIDE_STEP) & 255);
  }
  PICK(0) PICK(1) PICK(2) PICK(3) PICK(4) PICK(5) PICK(6)
  __builtin_unreachable();
}

#define samples(strip, pixel, step, part, zero) (as_stored(strip, pixel, step, part) - (zero))
#endif

// Declares an array of strips. On the CPU a strip is a pointer, with room for a copy beside it.
#if VECTOR == 1
#define STRIPS(name, count) Strip name[count]
#else
#define STRIPS(name, count) \
  Strip name[count];        \
  IN name##_copies[count][STRIP_LENGTH]; \
  UNROLLED(n, count) name[n].copy = name##_copies[n]
#endif

// `count` pixels from number `first` of a row of `width`. A pixel is `step` samples, of which `parts`
// are wanted, `gap` apart. Unless the strip is `inside` its array, with a few bytes to spare, it is read
// sample by sample, and the row's end pixels repeat.
FUNC void fetch(Strip *strip, GLOBAL const IN *row, int first, int count, int width, int step, int parts, int gap, bool inside) {
  if (inside) {
    fetch_inside(strip, row + first * step, count * step);
  } else {
    clear(strip);
    EACH_SAMPLE(i, count) UNROLLED(p, parts)
      place(strip, i * step + p * gap, row[min(max(first + i, 0), width - 1) * step + p * gap]);
  }
}
