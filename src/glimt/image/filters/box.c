// Sums `size` rows down each column, divides, and writes the frame transposed. Run twice, it is a box filter.
//
// The RUN windows that start in one run of rows share all but their ends. Each is a suffix of that run, plus
// the whole runs after it (from box_totals.c), plus a prefix of the rows after those. So the cost hardly grows
// with `size`, and since nothing is subtracted, a NaN or a huge value spoils only its own windows.
//
// A lane makes one run of VECTOR columns. A team makes RUNS runs of TILE_W columns.
#define USES_CVAL 1
#include "primitives/pixels/window.h"
#include "primitives/pixels/store.h"

#define TILE_H (RUNS * RUN)

KERNEL(box_columns)(GLOBAL const IN *restrict src, GLOBAL const float *restrict totals, GLOBAL OUT *restrict dst,
                    int width, int height, int channels, int totals_pitch, int totals_height,
                    int size, int anchor, int mode, float cval, float divisor) {
  SHARED float tile[TILE_H][TILE_W + 1];
  SHARED int heads[TILE_H], tails[TILE_H + 2 * RUN];
  const int length = width * channels, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, length - x0), tile_h = min(TILE_H, height - y0);
  const int whole_runs = size / RUN, rest = size % RUN;
  src += (i64)TILE_Z * height * length;
  dst += (i64)TILE_Z * height * length;
  totals += ((i64)TILE_Z * totals_height + y0 / RUN) * totals_pitch + x0;
  FOR_TEAM(t, TILE_H) heads[t] = border_index(y0 + t - anchor, height, mode);
  FOR_TEAM(t, TILE_H + 2 * RUN) tails[t] = border_index(y0 + t - anchor + whole_runs * RUN, height, mode);
  team_sync();

  FOR_Y(j, (tile_h + RUN - 1) / RUN) FOR_X_UP_TO(i, (tile_w + VECTOR - 1) / VECTOR, TILE_W / VECTOR) {
#define LOAD(window, count, rows) load_window(window, count, src, length, rows, x0 + i * VECTOR, length, 1, CONSTANT, cval)
    Floats sums[RUN], window[RUN], middle = splat(0);
    if (whole_runs) {
      LOAD(sums, RUN, heads + j * RUN);
      UNROLLED(t, RUN - 1) sums[RUN - 2 - t] += sums[RUN - 1 - t];
      for (int start = 1; start < whole_runs; start += 32) {  // short chains, so that rounding does not pile up
        Floats part = splat(0);
        _Pragma("unroll 4") for (int r = start; r < min(start + 32, whole_runs); r++)
          part += load_floats(totals + (i64)(j + r) * totals_pitch + i * VECTOR);
        middle += part;
      }
      LOAD(window, RUN - 1, tails + j * RUN);
      UNROLLED(t, RUN - 1) if (t < rest) middle += window[t];
      LOAD(window, RUN, tails + j * RUN + rest);
      UNROLLED(t, RUN) sums[t] += middle, middle += window[t];
    } else {
      UNROLLED(t, RUN) sums[t] = splat(0);
      ROLLED for (int k = 0; k < size; k++) {
        LOAD(window, RUN, tails + j * RUN + k);
        UNROLLED(t, RUN) sums[t] += window[t];
      }
    }
    UNROLLED(t, RUN) store_floats(&tile[j * RUN + t][i * VECTOR], DIVIDES ? sums[t] / divisor : sums[t]);
  }
  team_sync();

  // Neighbouring lanes take neighbouring rows, which lie side by side in the result.
  FOR_Y(i, tile_w) {
    const int pixel = (x0 + i) / channels;
    GLOBAL OUT *out = dst + ((i64)pixel * height + y0) * channels + (x0 + i - pixel * channels);
    FOR_X_UP_TO(t, (tile_h + VECTOR - 1) / VECTOR, TILE_H / VECTOR) {
      Floats values;
      UNROLLED(k, VECTOR) element(values, k) = tile[t * VECTOR + k][i];
      OUT pixels[VECTOR];
      store_floats(pixels, to_pixels(values));
      if (VECTOR > 1 && channels == 1) store_some(out + t * VECTOR, values, tile_h - t * VECTOR);
      else for (int k = 0; k < min(VECTOR, tile_h - t * VECTOR); k++) out[(t * VECTOR + k) * channels] = pixels[k];
    }
  }
}
