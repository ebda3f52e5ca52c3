// What halve.c and halve.cpu.c share. They halve frames of bytes in integers, to the bytes of resize.c. TAPS is 2 for
// weights of (1, 1) / 2, or 4 for (1, 3, 3, 1) / 8; with those, sums in floats are exact too. The edges cut the
// second filter short, so the outermost pixels follow the table of taps.h.
#include "image/resample/resize/taps.h"

#define EDGE (TAPS / 2 - 1)        // result pixels on each side that follow the table
#define SHIFT (TAPS == 2 ? 2 : 6)  // the sums are this many bits too large
#define level_of(sum) ((sum) + ((sum) >> SHIFT & 1) + (u16)((1 << (SHIFT - 1)) - 1) >> SHIFT)  // halves to even

// An element for each channel from `value` on. A GPU's lane has only the first.
FUNC Floats channels_at(GLOBAL const u8 *value) {
#if VECTOR == 1
  return *value;
#else
  int word = 0;
  __builtin_memcpy(&word, value, CHANNELS);
  return to_floats(splat_int(word) >> RAMP % 4 * 8 & 255);
#endif
}

FUNC Ints follow_table(GLOBAL const u8 *frame, GLOBAL const Window *windows, GLOBAL const float *weights, TableShape shape, int y, int x) {
  const Window down = windows[y], across = windows[shape.rows + x];
  const int rows = min(down.count, 2 * shape.rows - down.first), pitch = 2 * shape.columns * CHANNELS;
  Floats totals = splat(0);
  ROLLED for (int t = 0; t < across.count; t++) {
    Floats column = splat(0);
    UNROLLED(r, TAPS) if (r < rows) {
      const Floats values = channels_at(advance(frame + (across.first + t) * CHANNELS, down.first + r, pitch));
      column = fma(splat(weights[(i64)y * shape.most_down + r]), values, column);
    }
    totals = fma(splat(weights[weights_down(shape) + (i64)t * shape.columns + x]), column, totals);
  }
  return to_ints(rint(totals));
}
