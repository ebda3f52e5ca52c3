// Halves frames of bytes on the CPU, as halving.h describes, in 16 bits. A team makes TILE_W x TILE_H pixels of frame TILE_Z.
#include "image/resample/resize/halving.h"

#define HALVES (2 * VECTOR)                     // u16 in a register
#define PICKED ((16 + CHANNELS) / (2 * CHANNELS))  // even pixels within 16 bytes
#define LINE ((2 * TILE_W + 2) * CHANNELS + 4 * HALVES)

typedef u16 Halves __attribute__((ext_vector_type(HALVES), aligned(1)));
typedef u8 Bytes __attribute__((ext_vector_type(HALVES), aligned(1)));
typedef i16 TwiceHalves __attribute__((ext_vector_type(2 * HALVES), aligned(1)));
typedef u8 TwiceBytes __attribute__((ext_vector_type(2 * HALVES), aligned(1)));
typedef u8 Sixteen __attribute__((ext_vector_type(16), aligned(1)));

#define WEIGHTED(tap, p, step, three) (TAPS == 2 ? tap(p) + tap((p) + (step)) : tap(p) + tap((p) + 3 * (step)) + three * (tap((p) + (step)) + tap((p) + 2 * (step))))
#define BYTE_AT(p) (*(p))
#define BYTES_AT(p) __builtin_convertvector(*(const Bytes *)(p), Halves)
#define HALVES_AT(p) (*(const Halves *)(p))

// `count` pixels, from the rows whose first taps are at `row`.
FUNC void halve_row(u8 *out, const u8 *row, i64 pitch, int count) {
  SHARED u16 sums[LINE];
  SHARED u8 levels[LINE];
  const i64 length = (2 * count + 2 * EDGE) * CHANNELS;
  const Halves three = opaque((Halves)3);  // or a product becomes two additions
  i64 i = 0;
  for (; i + 2 * HALVES <= length; i += 2 * HALVES) {
    __builtin_prefetch(row + TAPS * pitch + i);  // the first of the next result's two new rows
    UNROLLED(k, 2) *(Halves *)(sums + i + k * HALVES) = WEIGHTED(BYTES_AT, row + i + k * HALVES, pitch, three);
  }
  ROLLED for (; i < length; i++) sums[i] = WEIGHTED(BYTE_AT, row + i, pitch, 3);

  // Filtering at every pixel and dropping the odd ones as bytes is cheaper than separating them first.
  for (i = 0; i < 2 * count * CHANNELS; i += 2 * HALVES) {
    __builtin_prefetch(row + (TAPS + 1) * pitch + i);  // the second, so that memory is busy in this pass too
    union { Halves each[2]; TwiceHalves both; } found;
    UNROLLED(k, 2) {
      const Halves sum = WEIGHTED(HALVES_AT, sums + i + k * HALVES, CHANNELS, three);
      found.each[k] = opaque(level_of(sum));  // or clang drops the saturation below
    }
    // Saturating changes nothing, and lets one instruction narrow both.
    const TwiceHalves clamped = __builtin_elementwise_min(__builtin_elementwise_max(found.both, (TwiceHalves)0), (TwiceHalves)255);
    *(TwiceBytes *)(levels + i) = __builtin_convertvector(clamped, TwiceBytes);
  }
  _Pragma("unroll 4") for (i = 0; i + 16 <= count * CHANNELS; i += PICKED * CHANNELS) {
    const Sixteen all = *(const Sixteen *)(levels + 2 * i);
    Sixteen even;
    UNROLLED(k, 16) even[k] = all[(k + k / CHANNELS * CHANNELS) % 16];
    *(Sixteen *)(out + i) = even;  // the next store overwrites what is not wanted
  }
  ROLLED for (; i < count * CHANNELS; i++) out[i] = levels[i + i / CHANNELS * CHANNELS];
}

KERNEL(halve)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, GLOBAL const Window *restrict windows,
              GLOBAL const float *restrict weights, TableShape shape) {
  const i64 pitch = 2 * shape.columns * CHANNELS;
  const int x0 = TILE_X * TILE_W, x1 = min(x0 + TILE_W, shape.columns);
  src += TILE_Z * pitch * 2 * shape.rows;
  for (int y = TILE_Y * TILE_H; y < min((TILE_Y + 1) * TILE_H, shape.rows); y++) {
    u8 *out = dst + ((i64)TILE_Z * shape.rows + y) * shape.columns * CHANNELS;
    const int first = max(x0, EDGE), end = y < EDGE || y >= shape.rows - EDGE ? first : max(min(x1, shape.columns - EDGE), first);
    if (end > first) halve_row(out + first * CHANNELS, src + (2 * y - EDGE) * pitch + (2 * first - EDGE) * CHANNELS, pitch, end - first);
    for (int x = x0; x < x1; x++) {
      if (x == first) x = end;
      if (x == x1) break;
      const Ints pixel = follow_table(src, windows, weights, shape, y, x);
      UNROLLED(c, CHANNELS) out[x * CHANNELS + c] = pixel[c];
    }
  }
}
