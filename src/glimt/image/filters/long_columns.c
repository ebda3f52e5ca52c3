// The column sums of separable.c, for any number of weights. Up to CHAIN weights the bits are the same. More are
// summed CHAIN at a time and the partial sums added, or rounding would move 16-bit results by several levels.
// Each row of `mid` starts at pixel -anchor_x and has its borders filled in, ready for long_rows.c.
#include "primitives/pixels/border.h"

// The sums of RUN rows from `column`, where no border is in reach. Row t lies at window[t % RUN].
FUNC void sum_inside(Floats *totals, GLOBAL const IN *column, int pitch, GLOBAL const float *taps, int count) {
  Floats window[RUN], sums[RUN];
#define ROW(t) load_floats(advance(column, t, pitch * (int)sizeof(IN)))
#define APPLY_TAP(s) {                                                                              \
    window[(s + RUN - 1) % RUN] = ROW(first + s + RUN - 1);                                         \
    UNROLLED(v, RUN) sums[v] = fma(splat(taps[first + s]), window[(s + v) % RUN], sums[v]);         \
  }
  UNROLLED(v, RUN - 1) window[v] = ROW(v);
  UNROLLED(v, RUN) sums[v] = splat(0);
  int first = 0;
  ROLLED for (; first + RUN <= count; first += RUN) {
    UNROLLED(s, RUN) APPLY_TAP(s)
    if ((first + RUN) % CHAIN == 0) UNROLLED(v, RUN) totals[v] += sums[v], sums[v] = splat(0);
  }
  UNROLLED(s, RUN - 1) if (first + s < count) APPLY_TAP(s)
  UNROLLED(v, RUN) totals[v] += sums[v];
}

// A lane sums VECTOR columns for RUN rows of frame TILE_Z; a team makes TILE_W x RUN values of `mid`.
KERNEL(long_columns)(GLOBAL const IN *restrict src, GLOBAL float *restrict mid, GLOBAL const float *restrict taps,
                     int count, int width, int height, int channels, int src_pitch, int mid_pitch,
                     int anchor_x, int anchor_y, int mode, float cval) {
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * RUN;
  src += (i64)TILE_Z * height * src_pitch;
  mid += ((i64)TILE_Z * height + y0) * mid_pitch + x0;

  FOR_X(i, min(TILE_W, mid_pitch - x0) / VECTOR) {
    const int x = x0 + i * VECTOR - anchor_x * channels;
    const bool inside = VECTOR > 1 && x >= 0 && x + VECTOR <= width * channels;
    int columns[VECTOR];
    if (!inside) UNROLLED(k, VECTOR) columns[k] = border_element(x + k, width, channels, mode);

    // Each row is loaded once, then slides through the window past all RUN sums.
    Floats window[RUN], sums[RUN], totals[RUN];
    UNROLLED(v, RUN) window[v] = sums[v] = splat(0), totals[v] = splat(-0.0f);
    if ((inside || (VECTOR == 1 && columns[0] >= 0)) && y0 >= anchor_y && y0 - anchor_y + count + RUN - 1 <= height) {
      sum_inside(totals, src + (i64)(y0 - anchor_y) * src_pitch + (inside ? x : columns[0]), src_pitch, taps, count);
      UNROLLED(v, RUN) if (y0 + v < height) store_floats(mid + (i64)v * mid_pitch + i * VECTOR, totals[v]);
      continue;
    }
    _Pragma("unroll 4") for (int t = 1 - RUN; t < count; t++) {
      UNROLLED(v, RUN - 1) window[v] = window[v + 1];
      const int row = border_index(y0 + t + RUN - 1 - anchor_y, height, mode);
      if (inside && row >= 0) window[RUN - 1] = load_floats(src + (i64)row * src_pitch + x);
      else for (int k = 0; k < VECTOR; k++)
        element(window[RUN - 1], k) = row < 0 || columns[k] < 0 ? cval : src[(i64)row * src_pitch + columns[k]];
      if (t >= 0) UNROLLED(v, RUN) sums[v] = fma(splat(taps[t]), window[v], sums[v]);
      if (t > 0 && t % CHAIN == CHAIN - 1) UNROLLED(v, RUN) totals[v] += sums[v], sums[v] = splat(0);
    }
    UNROLLED(v, RUN) if (y0 + v < height) store_floats(mid + (i64)v * mid_pitch + i * VECTOR, totals[v] + sums[v]);
  }
}
