// Separable correlation, with both passes in one tile.
//
// Correlates with TAPS_Y weights down the columns, then TAPS_X along the rows; `taps` holds both, in
// that order. Each sum is a chain of fma in the weights' order, in float32.
//
// Frames of interleaved CHANNELS follow one another; pitches count elements. With HALVE, every second
// pixel of every second row also goes to `halved`; with HALVE 2, nothing goes to `dst`.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z: down SPAN columns into `mid`, then along its rows.
// There a lane makes FOURS groups of four adjacent vectors at once; with HALVE, that must be 1.
// With UPWARDS the first teams take the last rows, which the filter before may have left in the cache.
#include "primitives/pixels/window.h"
#include "primitives/pixels/store.h"

#define WINDOW_Y (TILE_H + TAPS_Y - 1)
#define HALO ((TAPS_X - 1) * CHANNELS)
#define RUN (4 * FOURS)
#define WINDOW_X (RUN + HALO)

// RUN vectors of results from the values that start at `row`.
FUNC void filter_row(Floats *sums, IN_SHARED const float *row, const float *taps) {
  float room[WINDOW_X + 3];
  const float *window = row_window(room, row, WINDOW_X);
  UNROLLED(v, RUN) sums[v] = splat(0);
  UNROLLED(t, TAPS_X) UNROLLED(v, RUN) if (v * VECTOR < TILE_W)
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

  const int columns = (tile_w + HALO + VECTOR - 1) / VECTOR;
  ROLLED FOR_TEAM_UP_TO(i, columns, TILE_W + HALO) {
    Floats window[WINDOW_Y], sums[TILE_H];
    load_window(window, WINDOW_Y, src, src_pitch, rows, x0 - anchor_x * CHANNELS + i * VECTOR, width, CHANNELS, mode, cval);
    UNROLLED(v, TILE_H) sums[v] = splat(0);
    UNROLLED(t, TAPS_Y) UNROLLED(v, TILE_H) sums[v] = fma(splat(taps.at[t]), window[v + t], sums[v]);
    UNROLLED(v, TILE_H) store_floats(&mid[v][i * VECTOR], sums[v]);
  }
  team_sync();

  FOR_Y(j, tile_h) FOR_X_UP_TO(i, (tile_w + RUN * VECTOR - 1) / (RUN * VECTOR), TILE_W / RUN) {
    const int first = i * RUN * VECTOR, x = x0 + first, y = y0 + j;
    fetch_ahead(src + (i64)(y - anchor_y + (UPWARDS ? -TILE_H : WINDOW_Y)) * src_pitch + x, RUN * VECTOR);  // for the next row of tiles
    if (HALVE < 2) fetch_ahead(dst + (i64)(y + 1) * dst_pitch + x, RUN * VECTOR);
    Floats sums[RUN];
    filter_row(sums, &mid[j][first], taps.at + TAPS_Y);
    GLOBAL OUT *results = advance(dst + x, y, dst_pitch * (int)sizeof(OUT));
    if (HALVE < 2) UNROLLED(k, FOURS) store_four(results + 4 * k * VECTOR, sums + 4 * k, tile_w - first - 4 * k * VECTOR);
#if HALVE
    if (y % 2 == 0 && y + 1 < height) {
      GLOBAL float *out = halved + ((i64)TILE_Z * (height / 2) + y / 2) * halved_pitch + x / 2;
      UNROLLED(k, 2 * VECTOR)
        if (x + 2 * k + 1 < width) out[k] = element(sums[2 * k / VECTOR], 2 * k % VECTOR);
    }
#endif
  }
}
