// The sums of small.c on a CPU.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z. It converts SPAN columns to floats.
// Then it makes RUN rows of two vectors at a time, so that each unaligned load serves several sums.
#include "image/filters/correlation/tile.h"
#include "primitives/pixels/store.h"

#if TAPS_Y * TAPS_X <= 25
#define FOR_COLUMNS(k) UNROLLED(k, TAPS_X)
#else  // unrolling would only take longer to compile
#define FOR_COLUMNS(k) ROLLED for (int k = 0; k < TAPS_X; k++)
#endif

KERNEL(correlate_on_cpu)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, Table weights, int width, int height,
                         int anchor_x, int anchor_y, int mode, float cval) {
  SHARED float tile[TILE_ROWS][SPAN];
  SHARED int rows[TILE_ROWS];
  const int pitch = width * CHANNELS, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, pitch - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  stage_tile(tile, rows, src, x0 - anchor_x * CHANNELS, y0 - anchor_y, tile_w, width, height, mode, cval);

  ROLLED for (int y = 0; y < tile_h; y += RUN) ROLLED for (int x = 0; x < tile_w; x += 2 * VECTOR) {
    UNROLLED(r, RUN) {
      fetch_ahead(src + (i64)(y0 + y + r + TAPS_Y - 1 - anchor_y) * pitch + x0 + x + TILE_W, 2 * VECTOR);  // for the next tile
      fetch_ahead(dst + (i64)(y0 + y + r + RUN) * pitch + x0 + x, 2 * VECTOR);
    }
    Floats sums[RUN][2];
    UNROLLED(r, RUN) UNROLLED(v, 2) sums[r][v] = splat(0);
    UNROLLED(t, RUN + TAPS_Y - 1) FOR_COLUMNS(k) UNROLLED(v, 2) {
      const Floats pixels = load_floats(&tile[y + t][x + v * VECTOR + k * CHANNELS]);
      UNROLLED(r, RUN) if (t >= r && t - r < TAPS_Y) sums[r][v] = fma(splat(weights.at[(t - r) * TAPS_X + k]), pixels, sums[r][v]);
    }
#define RESULT(r, v) (dst + (i64)(y0 + y + r) * pitch + x0 + x + v * VECTOR)
    if (y + RUN <= tile_h && x + 2 * VECTOR <= tile_w) {
      UNROLLED(r, RUN) UNROLLED(v, 2) store_floats(RESULT(r, v), to_pixels(sums[r][v]));
    } else {
      UNROLLED(r, RUN) UNROLLED(v, 2) if (y + r < tile_h) store_some(RESULT(r, v), sums[r][v], tile_w - x - v * VECTOR);
    }
  }
}
