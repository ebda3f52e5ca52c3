// The sums of large.c on a CPU, from a padded float32 image. The weights are stored column by column.
// A team makes RUN rows of TILE_W values of frame TILE_Z.
#include "primitives/pixels/store.h"
#include "image/filters/sliding.cpu.h"

KERNEL(correlate_padded)(GLOBAL const float *restrict padded, GLOBAL OUT *restrict dst, GLOBAL const float *restrict weights,
                         int taps_x, int taps_y, int length, int height, int channels, int padded_pitch, int padded_height) {
  const int x0 = TILE_X * TILE_W, y = TILE_Y * RUN;
  padded += ((i64)TILE_Z * padded_height + y) * padded_pitch;
  dst += ((i64)TILE_Z * height + y) * length;

  for (int x = x0; x < min(x0 + TILE_W, length); x += VECTOR) {
    Floats totals[RUN];
    UNROLLED(r, RUN) totals[r] = splat(0);
    for (int k = 0; k < taps_x; k++) add_chain(totals, padded + x + k * channels, padded_pitch, weights + k * taps_y, taps_y);
    ROLLED for (int r = 0; r < min(RUN, height - y); r++) store_some(dst + (i64)r * length + x, totals[r], length - x);
  }
}
