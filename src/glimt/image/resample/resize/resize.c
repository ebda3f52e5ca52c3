// Resamples frames down the columns, then along the rows, by the tables of taps.h. Result TILE_Z comes from the frame
// of that number and the only table or, with `by_boxes`, from the only frame and the table of that number.
// It has KEPT channels, interleaved or PLANAR.
//
// A team makes TILE_H rows of `tile_w` pixels, at most COLUMNS. It takes the source columns under them SPAN units at
// a time, usually once. Each row of lanes sums one result row's taps into `mid`. Then each lane adds the taps that
// lie there to ROWS pixels of one column. resize.cpu.c does the same for the CPU.
#include "image/resample/resize/pieces.h"
#include "image/resample/resize/sums.h"
#include "image/resample/resize/taps.h"

#define TILE_H TEAM_Y
#define SPAN (PIECES * TEAM_X * PIECE)
#define ROWS (TILE_H * COLUMNS / TEAM)

// Adds a window's taps to a lane's PIECES pieces, the first at `x`. Loads for GROUP taps are in flight together.
FUNC void sum_down(Sum *sums, Planes planes, Frames frames, Window window, GLOBAL const float *weights, int weight_step,
                   int x, int end, int how, int group) {
  ROLLED for (int done = 0; done < window.count; done += group) {
    Strip strips[GROUP][PIECES][3];
    float weight[GROUP];
    UNROLLED(g, GROUP) if (g < group) {
      const int t = min(done + g, window.count - 1);
      weight[g] = *advance(weights, t, weight_step);
      UNROLLED(p, PIECES) {
        const int at = x + p * TEAM_X * PIECE;
        if (at < end) load_piece(strips[g][p], planes, frames, window.first + t, at, how);
        else UNROLLED(s, 3) clear(&strips[g][p][s]);
      }
    }
    UNROLLED(g, GROUP) if (g < group && done + g < window.count)
      UNROLLED(p, PIECES) UNROLLED(v, RUN) UNROLLED(part, PARTS)
        add_tap(&sums[(p * RUN + v) * PARTS + part], weight[g], piece_value(strips[g][p], frames, v, part), done + g == 0);
  }
}

KERNEL(resize)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict first, GLOBAL const IN *restrict second,
               GLOBAL OUT *restrict dst, GLOBAL const Window *restrict windows, GLOBAL const float *restrict weights,
               Frames frames, TableShape shape, Finish finish, int by_boxes, int tile_w) {
  SHARED float mid[TILE_H][SPAN * PARTS];
  const int frame = by_boxes ? 0 : TILE_Z, table = by_boxes ? TILE_Z : 0;
  const Planes planes = {{plane_of(src, frames, 0, frame), plane_of(first, frames, 1, frame), plane_of(second, frames, 2, frame)}};
  windows += (i64)table * (shape.rows + shape.columns);
  weights += table * weights_in_table(shape);

  const int x0 = TILE_X * tile_w, y0 = TILE_Y * TILE_H, last_x = min(x0 + tile_w, shape.columns) - 1;
  const int summed_y = min(y0 + LANE_Y, shape.rows - 1);
  const int x = x0 + LANE % COLUMNS, top = LANE / COLUMNS * ROWS;
  const Window down = windows[summed_y], across = windows[shape.rows + min(x, last_x)], last = windows[shape.rows + last_x];
  const int start = windows[shape.rows + x0].first * UNITS_IN_PIXEL / (4 * PIECE) * (4 * PIECE);
  const int end = (last.first + last.count) * UNITS_IN_PIXEL;
  const int how = !has_room(frames, end, down.first + down.count) ? CLAMPED : is_aligned(planes, frames) ? ALIGNED : INSIDE;

  Sum results[ROWS][KEPT];
  UNROLLED(r, ROWS) UNROLLED(c, KEPT) results[r][c] = empty_sum();
  int done = 0;  // of this lane's taps across

  // A span that cuts a pixel leaves it to the next, which overlaps it.
  ROLLED for (int from = start;; from += SPAN - (UNITS_IN_PIXEL == 3 ? PIECE : 0)) {
    Sum sums[PIECES * RUN * PARTS];
    UNROLLED(k, PIECES * RUN * PARTS) sums[k] = empty_sum();
    const int own = from + LANE_X * PIECE;
    if (how == ALIGNED) sum_down(sums, planes, frames, down, weights + summed_y, 4 * shape.rows, own, end, ALIGNED, GROUP);
    else if (how == INSIDE) sum_down(sums, planes, frames, down, weights + summed_y, 4 * shape.rows, own, end, INSIDE, 1);
    else sum_down(sums, planes, frames, down, weights + summed_y, 4 * shape.rows, own, end, CLAMPED, 1);
    UNROLLED(p, PIECES) UNROLLED(q, RUN * PARTS / 4) {
      const Sum *some = &sums[p * RUN * PARTS + 4 * q];
      float4 four;
      four.x = total_of(some[0]), four.y = total_of(some[1]), four.z = total_of(some[2]), four.w = total_of(some[3]);
      ((IN_SHARED float4 *)mid[LANE_Y])[(p * TEAM_X + LANE_X) * (RUN * PARTS / 4) + q] = four;
    }
    team_sync();

    const int ready = x <= last_x ? min(across.count, (from + SPAN) / UNITS_IN_PIXEL - across.first) : 0;
    ROLLED for (; done < ready; done++) {
      const float weight = *advance(weights + weights_down(shape) + x, done, 4 * shape.columns);
      IN_SHARED const float *values = &mid[top][((across.first + done) * UNITS_IN_PIXEL - from) * PARTS];
      UNROLLED(r, ROWS) UNROLLED(c, KEPT) add_tap(&results[r][c], weight, values[r * SPAN * PARTS + c], done == 0);
    }
    if (from + SPAN >= end) break;
    team_sync();  // before `mid` is written again
  }

  const i64 plane_size = (i64)shape.rows * shape.columns;
  dst += TILE_Z * plane_size * KEPT + x * (PLANAR ? 1 : KEPT);
  UNROLLED(r, ROWS) if (x <= last_x && y0 + top + r < shape.rows) {
    const int y = y0 + top + r, has_taps = !NORMALISES || (across.count && windows[y].count);
    GLOBAL OUT *out = advance(dst, y, shape.columns * (PLANAR ? 1 : KEPT) * OUT_BYTES);
    UNROLLED(c, KEPT) out[stored_channel(finish, c) * (PLANAR ? plane_size : 1)] = as_pixels(finished(total_of(results[r][c]), finish, c, has_taps));
  }
}
