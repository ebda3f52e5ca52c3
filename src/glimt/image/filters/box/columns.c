// Sums `size` rows down each column, divides, and writes the frame transposed. Run twice, it gives the bytes of
// box.c, for boxes too wide for that kernel's tile. `totals` comes from totals.c.
//
// A lane makes one run of VECTOR columns. A team makes RUNS runs of TILE_W columns.
#define USES_CVAL 1
#include "primitives/pixels/window.h"
#include "primitives/pixels/store.h"
#include "image/filters/box/window_sums.h"

#define TILE_H (RUNS * RUN)
#define TOTALS_AT_ONCE 1

KERNEL(box_columns)(GLOBAL const IN *restrict src, GLOBAL const float *restrict totals, GLOBAL OUT *restrict dst,
                    int width, int height, int channels, int totals_pitch, int totals_height,
                    int size, int anchor, int mode, float cval, float divisor, float reciprocal) {
  SHARED float tile[TILE_H][TILE_W + 1];
  SHARED int heads[TILE_H], tails[TILE_H + 2 * RUN];
  const int length = width * channels, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, length - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * length;
  dst += (i64)TILE_Z * height * length;
  totals += ((i64)TILE_Z * totals_height + y0 / RUN) * totals_pitch + x0;
  FOR_TEAM(t, TILE_H) heads[t] = border_index(y0 + t - anchor, height, mode);
  FOR_TEAM(t, TILE_H + 2 * RUN) tails[t] = border_index(y0 + t - anchor + size / RUN * RUN, height, mode);
  team_sync();

  FOR_Y(j, (tile_h + RUN - 1) / RUN) FOR_X_UP_TO(i, (tile_w + VECTOR - 1) / VECTOR, TILE_W / VECTOR) {
#define LOAD(window, count, rows) load_window(window, count, src, length, rows, x0 + i * VECTOR, length, 1, CONSTANT, cval)
#define HEAD(values) LOAD(values, RUN, heads + j * RUN)
#define TOTAL(r) load_floats(totals + (i64)(j + r) * totals_pitch + i * VECTOR)
#define TAIL(values, count, skipped) LOAD(values, count, tails + j * RUN + skipped)
    Floats sums[RUN];
    WINDOW_SUMS(sums, size, HEAD, TOTAL, TAIL)
    if (DIVIDES) divide_run(sums, divisor, reciprocal);
    UNROLLED(t, RUN) store_floats(&tile[j * RUN + t][i * VECTOR], sums[t]);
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
