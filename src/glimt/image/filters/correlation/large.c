// Correlates with weights of any size, stored column by column, `weights_pitch` apart. Each column of weights is a
// chain of fma, and the columns' sums are then added, which keeps the error of a large window small.
//
// A team makes a TILE_W x TILE_H tile, and a lane RUN rows of one column. The team stages what a block of the
// weights reads: up to TALLEST rows of as many columns as HALO allows. Taller weights go one column at a time.
#include "primitives/pixels/window.h"
#include "primitives/pixels/store.h"
#include "image/filters/sliding.h"

#define TILE_W TEAM_X
#define TILE_H (TEAM_Y * RUN)
#define STAGED_ROWS (TILE_H + TALLEST)
#define BUNCH 16  // rows that a lane stages at once

KERNEL(correlate_large)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, GLOBAL const float *restrict weights,
                        int taps_x, int taps_y, int weights_pitch, int width, int height, int channels,
                        int anchor_x, int anchor_y, int mode, float cval) {
  SHARED float tile[STAGED_ROWS][TILE_W + HALO];
  SHARED int rows[STAGED_ROWS];
  const int pitch = width * channels, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int block_w = taps_y > TALLEST ? 1 : HALO / channels + 1;
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;

  float totals[RUN], sums[RUN];
  UNROLLED(r, RUN) totals[r] = sums[r] = 0;
  for (int left = 0; left < taps_x; left += block_w) for (int top = 0; top < taps_y; top += TALLEST) {
    const int columns = min(block_w, taps_x - left), count = min(TALLEST, taps_y - top);
    ROLLED FOR_TEAM(t, STAGED_ROWS) rows[t] = border_index(y0 + top + t - anchor_y, height, mode);
    team_sync();  // the last block has been read, too

    const int span = TILE_W + (columns - 1) * channels, bunches = (TILE_H + count - 1 + BUNCH - 1) / BUNCH;
    ROLLED FOR_TEAM(item, bunches * (TILE_W + HALO)) {
      const int i = item % (TILE_W + HALO), first = item / (TILE_W + HALO) * BUNCH;
      if (i >= span) continue;
      float values[BUNCH];
      load_window(values, BUNCH, src, pitch, rows + first, x0 + (left - anchor_x) * channels + i, width, channels, mode, cval);
      UNROLLED(t, BUNCH) tile[first + t][i] = values[t];
    }
    team_sync();

    ROLLED for (int k = 0; k < columns; k++) {
      GLOBAL const float *taps = weights + (left + k) * weights_pitch + top;
      ROLLED for (int first = 0; first < count; first += CHUNK) {
        float window[CHUNK_WINDOW];
        UNROLLED(t, CHUNK_WINDOW) window[t] = tile[LANE_Y * RUN + first + t][LANE_X + k * channels];
        apply_chunk(sums, window, taps + first, count - first);
      }
      if (top + count == taps_y) UNROLLED(r, RUN) totals[r] += sums[r], sums[r] = 0;
    }
  }

  const int x = x0 + LANE_X, y = y0 + LANE_Y * RUN;
  if (x >= pitch) return;
  dst += (i64)y * pitch + x;
  UNROLLED(r, RUN) {
    GLOBAL OUT *out = advance(dst, r, pitch * (int)sizeof(OUT));
    const OUT pixel = to_pixels(totals[r]);
    if (r < height - y) *out = pixel;
  }
}
