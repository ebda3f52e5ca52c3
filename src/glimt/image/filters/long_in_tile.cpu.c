// The sums of long_columns.c and long_rows.c, both in one tile of a CPU. `taps` holds up to TALLEST weights for the
// columns, then those for the rows.
//
// A team makes `tile_runs` runs of RUN pixels in RUN rows of frame TILE_Z. It sums down up to SPAN columns into a
// transposed tile, and then along the rows in place: windows reach only to the right.
#include "primitives/pixels/window.h"
#include "image/filters/sliding.cpu.h"
#include "image/filters/transposed_tile.h"

KERNEL(long_in_tile)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, GLOBAL const float *restrict taps,
                     int taps_x, int taps_y, int width, int height, int channels, int tile_runs,
                     int anchor_x, int anchor_y, int mode, float cval) {
  SHARED float tile[SPAN * COLUMN];
  SHARED int rows[TALLEST + 2 * RUN];
  const int pitch = width * channels, x0 = TILE_X * tile_runs * RUN, y0 = TILE_Y * RUN;
  const int pixels = min(tile_runs * RUN, width - x0), runs = (pixels + RUN - 1) / RUN;
  src += (i64)TILE_Z * height * pitch;
  dst += ((i64)TILE_Z * height + y0) * pitch + x0 * channels;
  for (int t = 0; t < taps_y + 2 * RUN; t++) rows[t] = border_index(y0 + t - anchor_y, height, mode);

  Floats totals[RUN], column[CHAIN + RUN];
  for (int x = 0; x < (runs * RUN + taps_x - 1) * channels; x += VECTOR) {
    UNROLLED(v, RUN) totals[v] = splat(-0.0f);
    for (int start = 0; start < taps_y; start += CHAIN) {
      const int count = min(CHAIN, taps_y - start);
      ROLLED for (int t = 0; t < RUN + count - 1; t += 8)
        load_window(column + t, 8, src, pitch, rows + start + t, (x0 - anchor_x) * channels + x, width, channels, mode, cval);
      add_chain(totals, (const float *)column, VECTOR, taps + start, count);
    }
    fill_columns(tile + x * COLUMN, totals);
  }

  const i64 step = channels * COLUMN;
  for (int run = 0; run < runs; run++) for (int channel = 0; channel < channels; channel++) for (int part = 0; part < PARTS; part++) {
    float *first = tile + (run * RUN * channels + channel) * COLUMN + part * VECTOR;
    UNROLLED(v, RUN) totals[v] = splat(-0.0f);
    for (int start = 0; start < taps_x; start += CHAIN)
      add_chain(totals, first + start * step, step, taps + taps_y + start, min(CHAIN, taps_x - start));
    UNROLLED(v, RUN) store_floats(first + v * step, totals[v]);
  }
  store_tile(dst, pitch, tile, pixels * channels, height - y0);
}
