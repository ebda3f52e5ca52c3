// The mean of a size_y x size_x box, with both passes in one tile. window_sums.h gives the order of the sums.
// Frames of interleaved CHANNELS follow one another. Boxes of up to TALLEST_UNAIDED rows add up their own runs;
// taller ones read `totals`, from totals.c.
//
// A team makes `tile_runs` runs of pixels in RUN rows of frame TILE_Z. It sums down up to SPAN columns into `tile`,
// transposed so that a vector holds several rows. Then it sums along those rows in place, and transposes back.
#include "primitives/pixels/window.h"
#include "image/filters/box/window_sums.h"
#include "image/filters/transposed_tile.h"

#define SPARE (4 * CHANNELS)  // columns that are read past the last window, and not used
#define TOTALS_AT_ONCE (AIDED && VECTOR == 1 ? 8 : 1)  // a GPU would wait for each load in turn

FUNC Floats total_down(GLOBAL const IN *src, int pitch, IN_SHARED const int *rows, int x, int width, int mode, float cval) {
  Floats values[RUN];
  load_window(values, RUN, src, pitch, rows, x, width, CHANNELS, mode, cval);
  return run_total(values);
}

KERNEL(box)(GLOBAL const IN *restrict src, GLOBAL const float *restrict totals, GLOBAL OUT *restrict dst,
            int width, int height, int totals_pitch, int totals_height, int tile_runs, int size_x, int size_y,
            int anchor_x, int anchor_y, int mode, float cval, float divisor, float reciprocal) {
  SHARED float tile[(SPAN + SPARE) * COLUMN], totals_across[SPAN / RUN][RUN];
  SHARED int heads[TALLEST_UNAIDED], tails[2 * RUN];
  const int pitch = width * CHANNELS, x0 = TILE_X * tile_runs * RUN * CHANNELS, y0 = TILE_Y * RUN;
  const int tile_w = min(tile_runs * RUN * CHANNELS, pitch - x0), runs = (tile_w + RUN * CHANNELS - 1) / (RUN * CHANNELS);
  const int span_pixels = runs * RUN + size_x - 1;
  src += (i64)TILE_Z * height * pitch;
  dst += ((i64)TILE_Z * height + y0) * pitch + x0;
  if (AIDED) totals += ((i64)TILE_Z * totals_height + TILE_Y) * totals_pitch + x0;
  ROLLED FOR_TEAM(t, TALLEST_UNAIDED) heads[t] = border_index(y0 + t - anchor_y, height, mode);
  ROLLED FOR_TEAM(t, 2 * RUN) tails[t] = border_index(y0 + t - anchor_y + size_y / RUN * RUN, height, mode);
  team_sync();

  ROLLED FOR_TEAM(i, (span_pixels * CHANNELS + VECTOR - 1) / VECTOR) {
    const int unfolded = x0 - anchor_x * CHANNELS + i * VECTOR;
    const int x = VECTOR == 1 && !USES_CVAL ? border_element(unfolded, width, CHANNELS, mode) : unfolded;
#define HEAD_DOWN(values) load_window(values, RUN, src, pitch, heads, x, width, CHANNELS, mode, cval)
#define TAIL_DOWN(values, count, skipped) load_window(values, count, src, pitch, tails + skipped, x, width, CHANNELS, mode, cval)
#if AIDED
#define TOTAL_DOWN(r) load_floats(advance(totals + i * VECTOR, r, 4 * totals_pitch))
#else
#define TOTAL_DOWN(r) total_down(src, pitch, heads + r * RUN, x, width, mode, cval)
#endif
    // These rows come from memory, and are too many for a CPU's own prefetching. Odd and even ones take turns.
    UNROLLED(t, RUN / 2) fetch_ahead(src + x + 256 / (int)sizeof(IN) + (i64)tails[size_y % RUN + 2 * t + i % 2] * pitch, 1);
    Floats sums[RUN];
    WINDOW_SUMS(sums, size_y, HEAD_DOWN, TOTAL_DOWN, TAIL_DOWN)
    if (USES_CVAL) UNROLLED(t, RUN) sums[t] = (x + RAMP < 0) | (x + RAMP >= pitch) ? splat(cval * size_y) : sums[t];
    fill_columns(tile + i * VECTOR * COLUMN, sums);
  }
  team_sync();

  // From here, an item is VECTOR rows of one channel of one run. Items count rows, then channels, then runs.
#define LINE(item) ((item) / PARTS)
#define FIRST_ROW(item) ((item) % PARTS * VECTOR)
#define PIXEL(item, t) (tile + ((LINE(item) / CHANNELS * RUN + (t)) * CHANNELS + LINE(item) % CHANNELS) * COLUMN + FIRST_ROW(item))
  ROLLED FOR_TEAM(item, span_pixels / RUN * CHANNELS * PARTS) {
    Floats values[RUN];
    UNROLLED(t, RUN) values[t] = load_floats(PIXEL(item, t));
    store_floats(&totals_across[LINE(item)][FIRST_ROW(item)], run_total(values));
  }
  team_sync();

  // Windows reach only to the right, so a round's results replace nothing that a later round reads.
  const int items = runs * CHANNELS * PARTS;
  ROLLED for (int round = 0; round < items; round += TEAM) {
    const int item = round + LANE;
#define HEAD_ACROSS(values) UNROLLED(t, RUN) values[t] = load_floats(PIXEL(item, t))
#define TOTAL_ACROSS(r) load_floats(&totals_across[LINE(item) + (r) * CHANNELS][FIRST_ROW(item)])
#define TAIL_ACROSS(values, count, skipped) UNROLLED(t, count) values[t] = load_floats(PIXEL(item, size_x / RUN * RUN + skipped + t))
    Floats sums[RUN];
    if (item < items) {
      WINDOW_SUMS(sums, size_x, HEAD_ACROSS, TOTAL_ACROSS, TAIL_ACROSS)
      divide_run(sums, divisor, reciprocal);
    }
    team_sync();
    if (item < items) UNROLLED(t, RUN) store_floats(PIXEL(item, t), sums[t]);
    team_sync();
  }

  store_tile(dst, pitch, tile, tile_w, height - y0);
}
