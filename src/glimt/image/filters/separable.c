// Separable correlation, with both passes in one tile.
//
// Correlates with TAPS_Y weights down the columns, then TAPS_X along the rows; `taps` holds both, in
// that order. Each sum is a chain of fma in the weights' order, in float32.
//
// Frames of interleaved CHANNELS follow one another; pitches count elements. With HALVE, every second
// pixel of every second row also goes to `halved`; with HALVE 2, nothing goes to `dst`.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z: down SPAN columns into `mid`, then along its rows.
// With UPWARDS the first teams take the last rows, which the filter before may have left in the cache.
#include "primitives/pixels/window.h"
#include "primitives/pixels/store.h"

#define WINDOW_Y (TILE_H + TAPS_Y - 1)
#define WINDOW_X (4 + (TAPS_X - 1) * CHANNELS)

// 4 * VECTOR adjacent results from the values that start at `row`.
FUNC void filter_row(Floats *sums, IN_SHARED const float *row, const float *taps) {
  float room[WINDOW_X + 3];
  const float *window = row_window(room, row, WINDOW_X);
  UNROLLED(v, 4) sums[v] = splat(0);
  UNROLLED(t, TAPS_X) UNROLLED(v, 4) if (v * VECTOR < TILE_W)
    sums[v] = fma(splat(taps[t]), window_floats(window, v * VECTOR + t * CHANNELS), sums[v]);
}

KERNEL(separable)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, GLOBAL float *restrict halved,
                  Table taps, int width, int height, int src_pitch, int dst_pitch,
                  int halved_pitch, int anchor_x, int anchor_y, int mode, float cval) {
  SHARED float mid[TILE_H][SPAN];
  SHARED int rows[TILE_H + TAPS_Y - 1];
  const int x0 = TILE_X * TILE_W, y0 = (UPWARDS ? (height - 1) / TILE_H - TILE_Y : TILE_Y) * TILE_H;
  const int tile_w = min(TILE_W, width * CHANNELS - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * src_pitch;
  dst += (i64)TILE_Z * height * dst_pitch;

  FOR_TEAM_UP_TO(t, TILE_H + TAPS_Y - 1, TILE_H + TAPS_Y - 1) rows[t] = border_index(y0 + t - anchor_y, height, mode);
  team_sync();

  const int columns = (tile_w + (TAPS_X - 1) * CHANNELS + VECTOR - 1) / VECTOR;
  ROLLED FOR_TEAM_UP_TO(i, columns, SPAN / VECTOR) {
    Floats window[WINDOW_Y], sums[TILE_H];
    load_window(window, WINDOW_Y, src, src_pitch, rows, x0 - anchor_x * CHANNELS + i * VECTOR, width, CHANNELS, mode, cval);
    UNROLLED(v, TILE_H) sums[v] = splat(0);
    UNROLLED(t, TAPS_Y) UNROLLED(v, TILE_H) sums[v] = fma(splat(taps.at[t]), window[v + t], sums[v]);
    UNROLLED(v, TILE_H) store_floats(&mid[v][i * VECTOR], sums[v]);
  }
  team_sync();

  FOR_Y(j, tile_h) FOR_X_UP_TO(i, (tile_w + 4 * VECTOR - 1) / (4 * VECTOR), SPAN / (4 * VECTOR)) {
    const int first = i * 4 * VECTOR, x = x0 + first, y = y0 + j;
    Floats sums[4];
    filter_row(sums, &mid[j][first], taps.at + TAPS_Y);
    if (HALVE < 2) store_four(advance(dst + x, y, dst_pitch * (int)sizeof(OUT)), sums, tile_w - first);
#if HALVE
    if (y % 2 == 0 && y + 1 < height) {
      GLOBAL float *out = halved + ((i64)TILE_Z * (height / 2) + y / 2) * halved_pitch + x / 2;
      UNROLLED(k, 2 * VECTOR)
        if (x + 2 * k + 1 < width) out[k] = element(sums[2 * k / VECTOR], 2 * k % VECTOR);
    }
#endif
  }
}
