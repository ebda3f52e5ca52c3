// For box.c and columns.c: totals[frame][r] is the sum of the RUN rows from row r * RUN - anchor, borders included.
// It starts `left` pixels before the image.
// A team makes TILE_W of one row of totals.
#include "primitives/pixels/window.h"
#include "image/filters/box/window_sums.h"

KERNEL(box_totals)(GLOBAL const IN *restrict src, GLOBAL float *restrict totals, int width, int height, int channels,
                   int totals_pitch, int totals_height, int left, int anchor, int mode, float cval) {
  SHARED int rows[RUN];
  const int length = width * channels, x0 = TILE_X * TILE_W;
  src += (i64)TILE_Z * height * length;
  totals += ((i64)TILE_Z * totals_height + TILE_Y) * totals_pitch + x0;
  FOR_TEAM(t, RUN) rows[t] = border_index(TILE_Y * RUN + t - anchor, height, mode);
  team_sync();
  FOR_X_UP_TO(i, min(TILE_W, totals_pitch - x0) / VECTOR, TILE_W / VECTOR) {
    Floats window[RUN];
    load_window(window, RUN, src, length, rows, x0 + i * VECTOR - left * channels, width, channels, mode, cval);
    store_floats(totals + i * VECTOR, run_total(window));
  }
}
