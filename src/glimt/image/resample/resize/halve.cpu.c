// Halves frames of bytes on the CPU, to the bytes of resize.cpu.c, in 16-bit integers. TAPS is 2 for weights of
// (1, 1) / 2, or 4 for (1, 3, 3, 1) / 8; with those, sums in floats are exact too. The edges cut the second filter
// short, so the outermost pixels follow the table of taps.h. A team makes TILE_W x TILE_H pixels of frame TILE_Z.
#include "image/resample/resize/taps.h"

#define EDGE (TAPS / 2 - 1)
#define SHIFT (TAPS == 2 ? 2 : 6)               // the sums are this many bits too large
#define HALVES (2 * VECTOR)                     // u16 in a register
#define PICKED ((16 + CHANNELS) / (2 * CHANNELS))  // even pixels within 16 bytes
#define LINE ((2 * TILE_W + 2) * CHANNELS + 4 * HALVES)

typedef u16 Halves __attribute__((ext_vector_type(HALVES), aligned(1)));
typedef u8 Bytes __attribute__((ext_vector_type(HALVES), aligned(1)));
typedef u8 Sixteen __attribute__((ext_vector_type(16), aligned(1)));

#define WEIGHTED(tap, p, step) (TAPS == 2 ? tap(p) + tap((p) + (step)) : tap(p) + tap((p) + 3 * (step)) + 3 * (tap((p) + (step)) + tap((p) + 2 * (step))))
#define BYTE_AT(p) (*(p))
#define BYTES_AT(p) __builtin_convertvector(*(const Bytes *)(p), Halves)
#define HALVES_AT(p) (*(const Halves *)(p))

// `count` pixels, from the rows whose first taps are at `row`.
FUNC void halve_row(u8 *out, const u8 *row, i64 pitch, int count) {
  SHARED u16 sums[LINE];
  SHARED u8 levels[LINE];
  const int length = (2 * count + 2 * EDGE) * CHANNELS;
  int i = 0;
  for (; i + HALVES <= length; i += HALVES) {
    __builtin_prefetch(row + i + (TAPS + i / HALVES % 2) * pitch);  // the next result's two new rows
    *(Halves *)(sums + i) = WEIGHTED(BYTES_AT, row + i, pitch);
  }
  ROLLED for (; i < length; i++) sums[i] = WEIGHTED(BYTE_AT, row + i, pitch);

  // Filtering at every pixel and dropping the odd ones as bytes is cheaper than separating them first.
  for (i = 0; i < 2 * count * CHANNELS; i += HALVES) {
    const Halves sum = WEIGHTED(HALVES_AT, sums + i, CHANNELS);
    const Halves to_even = (sum >> SHIFT & 1) + (u16)((1 << (SHIFT - 1)) - 1);
    *(Bytes *)(levels + i) = __builtin_convertvector((sum + to_even) >> SHIFT, Bytes);
  }
  for (i = 0; i + 16 <= count * CHANNELS; i += PICKED * CHANNELS) {
    const Sixteen all = *(const Sixteen *)(levels + 2 * i);
    Sixteen even;
    UNROLLED(k, 16) even[k] = all[(k + k / CHANNELS * CHANNELS) % 16];
    *(Sixteen *)(out + i) = even;  // the next store overwrites what is not wanted
  }
  ROLLED for (; i < count * CHANNELS; i++) out[i] = levels[i + i / CHANNELS * CHANNELS];
}

FUNC void follow_table(u8 *out, const u8 *frame, i64 pitch, const Window *windows, const float *weights, TableShape shape, int y, int x) {
  const Window down = windows[y], across = windows[shape.rows + x];
  float totals[CHANNELS] = {0};
  ROLLED for (int t = 0; t < across.count; t++) UNROLLED(c, CHANNELS) {
    float column = 0;
    ROLLED for (int r = 0; r < min(down.count, 2 * shape.rows - down.first); r++)
      column = fma(weights[(i64)y * shape.most_down + r], (float)frame[(down.first + r) * pitch + (across.first + t) * CHANNELS + c], column);
    totals[c] = fma(weights[weights_down(shape) + (i64)t * shape.columns + x], column, totals[c]);
  }
  UNROLLED(c, CHANNELS) out[x * CHANNELS + c] = (int)rint(totals[c]);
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
      if (x < x1) follow_table(out, src, pitch, windows, weights, shape, y, x);
    }
  }
}
