// Correlates with TAPS_Y x TAPS_X weights on a GPU. Each sum is one chain of fma, through the weights row by row.
// Frames of interleaved CHANNELS follow one another.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z. It converts SPAN columns to floats in shared memory.
// Then a lane makes RUN rows of 4 results, reading each row that they need once.
#include "image/filters/correlation/tile.h"
#include "primitives/pixels/store.h"

#define WINDOW_X (4 + HALO)

KERNEL(correlate)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, Table weights, int width, int height,
                  int anchor_x, int anchor_y, int mode, float cval) {
  SHARED float tile[TILE_ROWS][SPAN];
  SHARED int rows[TILE_ROWS];
  const int pitch = width * CHANNELS, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, pitch - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  stage_tile(tile, rows, src, x0 - anchor_x * CHANNELS, y0 - anchor_y, tile_w, width, height, mode, cval);

  ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) FOR_X_UP_TO(i, (tile_w + 3) / 4, TILE_W / 4) {
    const int first = i * 4;
    float sums[RUN][4];
    UNROLLED(r, RUN) UNROLLED(v, 4) sums[r][v] = 0;
    UNROLLED(t, RUN + TAPS_Y - 1) {
      float room[WINDOW_X + 3];
      const float *window = row_window(room, &tile[j * RUN + t][first], WINDOW_X);
      UNROLLED(k, TAPS_X) UNROLLED(v, 4) {
        const float pixel = window[v + k * CHANNELS];
        UNROLLED(r, RUN) if (t >= r && t - r < TAPS_Y) sums[r][v] = fma(weights.at[(t - r) * TAPS_X + k], pixel, sums[r][v]);
      }
    }
    GLOBAL OUT *out = advance(dst + x0 + first, y0 + j * RUN, pitch * (int)sizeof(OUT));
#define RESULTS(r) advance(out, r, pitch * (int)sizeof(OUT))
    const int count = tile_w - first, rows_left = tile_h - j * RUN;
    if (sizeof(OUT) < 4 && rows_left >= RUN && count >= 4 && ((u64)out / sizeof(OUT) | pitch) % 4 == 0) {
      UNROLLED(r, RUN) store_aligned_four(RESULTS(r), sums[r]);
    } else if (sizeof(OUT) == 1) {  // branching on each row's alignment would cost more than single bytes do
      UNROLLED(r, RUN) {
        GLOBAL OUT *row = RESULTS(r);
        UNROLLED(v, 4) {
          const OUT pixel = to_pixels(sums[r][v]);
          if (v < (r < rows_left ? count : 0)) row[v] = pixel;
        }
      }
    } else {
      UNROLLED(r, RUN) if (r < rows_left) store_four(RESULTS(r), sums[r], count);
    }
  }
}
