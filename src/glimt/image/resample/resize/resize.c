// Resamples frames down the columns, then along the rows, by the tables of taps.h. Result TILE_Z comes from the frame
// of that number and the only table or, with `by_boxes`, from the only frame and the table of that number.
// It has KEPT channels, interleaved or PLANAR.
//
// A team makes TILE_H rows of `tile_w` pixels, at most COLUMNS. It takes the source columns under them SPAN units at
// a time, usually once. Its lanes sum the taps down into `mid`. Then each lane adds the taps
// that lie there to ROWS pixels of one column. resize.cpu.c does the same for the CPU.
#include "image/resample/resize/sums_down.h"

#define ROWS (TILE_H * COLUMNS / TEAM)

KERNEL(resize)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict first, GLOBAL const IN *restrict second,
               GLOBAL OUT *restrict dst, GLOBAL const Window *restrict windows, GLOBAL const float *restrict weights,
               Frames frames, TableShape shape, Finish finish, int by_boxes, int tile_w) {
  SHARED float mid[TILE_H][SPAN * PARTS];
  const int frame = by_boxes ? 0 : TILE_Z;
  const Planes planes = {{plane_of(src, frames, 0, frame), plane_of(first, frames, 1, frame), plane_of(second, frames, 2, frame)}};
  if (NORMALISES && by_boxes) windows += (i64)TILE_Z * (shape.rows + shape.columns), weights += TILE_Z * weights_in_table(shape);

  const int x0 = TILE_X * tile_w, y0 = TILE_Y * TILE_H, last_x = min(x0 + tile_w, shape.columns) - 1;
  const int x = x0 + (u32)LANE % COLUMNS, top = (u32)LANE / COLUMNS * ROWS;
  const Window across = windows[shape.rows + min(x, last_x)], last = windows[shape.rows + last_x];
  const int start = windows[shape.rows + x0].first * UNITS_IN_PIXEL & -PIECE;
  const int end = (last.first + last.count) * UNITS_IN_PIXEL;
  int has_rows = !NORMALISES;  // a bit for each of the lane's rows that is not padding
  if (NORMALISES) UNROLLED(r, ROWS) has_rows |= (windows[min(y0 + top + r, shape.rows - 1)].count > 0) << r;
  const Window bottom = windows[min(y0 + TILE_H, shape.rows) - 1];
  const bool has_picture = !NORMALISES || (start < end && windows[y0].first < bottom.first + bottom.count);

  Sum results[ROWS][KEPT];
  UNROLLED(r, ROWS) UNROLLED(c, KEPT) results[r][c] = empty_sum();
  int done = 0;  // of this lane's taps across, whose weights are loaded one ahead
  GLOBAL const float *own_weights = weights + weights_down(shape) + min(x, last_x);
  float next_weight = *own_weights;

  // A span that cuts a pixel leaves it to the next, which overlaps it.
  ROLLED for (int from = start;; from += SPAN - (UNITS_IN_PIXEL == 3 ? PIECE : 0)) {
    const int y = y0 + LANE_Y * ROUNDS;
    if (y < shape.rows && has_picture)
      sum_down(mid[LANE_Y * ROUNDS], planes, frames, windows + y, advance(weights, y, 4 * shape.most_down), shape.most_down, min(ROUNDS, shape.rows - y), from);
    team_sync();

    const int ready = x <= last_x && has_rows ? min(across.count, (int)((u32)(from + SPAN) / UNITS_IN_PIXEL) - across.first) : 0;
    IN_SHARED const float *values = &mid[top][((across.first + done) * UNITS_IN_PIXEL - from) * PARTS];
    ROLLED for (; done < ready; done++, values += UNITS_IN_PIXEL * PARTS) {
      const float weight = next_weight;
      if (done + 1 < across.count) next_weight = *advance(own_weights, done + 1, 4 * shape.columns);
      UNROLLED(r, ROWS) UNROLLED(c, KEPT) add_tap(&results[r][c], weight, values[r * SPAN * PARTS + c], done == 0);
    }
    if (!MANY_SPANS || from + SPAN >= end) break;
    team_sync();  // before `mid` is written again
  }

  const i64 plane_size = (i64)shape.rows * shape.columns;
  const int row_bytes = shape.columns * (PLANAR ? 1 : KEPT) * OUT_BYTES;
  dst += TILE_Z * plane_size * KEPT + x * (PLANAR ? 1 : KEPT);
  UNROLLED(c, KEPT) {
    GLOBAL OUT *out = dst + stored_channel(finish, c) * (PLANAR ? plane_size : 1);
    UNROLLED(r, ROWS) {
      const int y = y0 + top + r, has_taps = !NORMALISES || (across.count && (has_rows >> r & 1));
      const OUT pixel = as_pixels(finished(total_of(results[r][c]), finish, c, has_taps));
      GLOBAL OUT *place = NORMALISES ? advance(out, y, row_bytes) : advance(dst, y, row_bytes) + c;  // either is one instruction
      if (x <= last_x && y < shape.rows) *place = pixel;
    }
  }
}
