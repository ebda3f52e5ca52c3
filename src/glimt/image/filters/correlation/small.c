// Correlates with TAPS_Y x TAPS_X weights on a GPU. Each sum is one chain of fma, through the weights row by row.
// Frames of interleaved CHANNELS follow one another.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z. It converts SPAN columns to floats in shared memory.
// Then a lane makes RUN rows of 4 results, reading each row that they need once.
#include "primitives/pixels/window.h"
#include "primitives/pixels/store.h"

#define TILE_ROWS (TILE_H + TAPS_Y - 1)
#define WINDOW_X (4 + (TAPS_X - 1) * CHANNELS)

KERNEL(correlate)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, Table weights, int width, int height,
                  int anchor_x, int anchor_y, int mode, float cval) {
  SHARED float tile[TILE_ROWS][SPAN];
  SHARED int rows[TILE_ROWS];
  const int pitch = width * CHANNELS, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, pitch - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  FOR_TEAM_UP_TO(t, TILE_ROWS, TILE_ROWS) rows[t] = border_index(y0 + t - anchor_y, height, mode);
  team_sync();

  ROLLED FOR_TEAM_UP_TO(i, tile_w + (TAPS_X - 1) * CHANNELS, SPAN) {
    float column[TILE_ROWS];
    load_window(column, TILE_ROWS, src, pitch, rows, x0 - anchor_x * CHANNELS + i, width, CHANNELS, mode, cval);
    UNROLLED(t, TILE_ROWS) tile[t][i] = column[t];
  }
  team_sync();

  ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) FOR_X_UP_TO(i, (tile_w + 3) / 4, SPAN / 4) {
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
    UNROLLED(r, RUN) if (j * RUN + r < tile_h) store_four(advance(out, r, pitch * (int)sizeof(OUT)), sums[r], tile_w - first);
  }
}
