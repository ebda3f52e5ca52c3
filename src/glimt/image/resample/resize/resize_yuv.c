// resize.c for whole YUV frames, with the same bytes. Converting a pixel costs more than summing it, so a team walks
// down its source columns once, and adds each row to the sums of two windows. With a linear filter no more overlap.
//
// A team makes `tile_h` rows of `tile_w` pixels of frame TILE_Z, whose taps must lie within SPAN source columns. The
// sums of each window go into `mid`, and when that holds TILE_H rows the lanes sum along them.
// With WHOLE_PIECES every row is whole, aligned pieces. A lane past the last then repeats it, and no load needs a check.
#include "image/resample/resize/sums_down.h"

#define BOTH (1 + HALF_Y)              // rows that share their chroma
#define PIXEL_STEP (PLANAR ? 1 : KEPT)  // values from one result pixel to the next

// A lane's walk down its piece of the source. It loads a row of chroma ahead, which hides the memory's latency.
typedef struct {
  int y;
  Strip luma[BOTH], ahead[BOTH][3];
  float chroma_terms[VALUES];
  Sum sums[1][VALUES], later[VALUES];  // of this window, and of the next
} Walk;

// `end` is where the team's pieces end.
FUNC void load_ahead(Walk *walk, Column column, int y, int end) {
  const int last = column.frames.height - 1, top = min(y, last), bottom = min(y + HALF_Y, last);
  const int how = WHOLE_PIECES ? ALIGNED : has_room(column.frames, end, bottom + 1) ? INSIDE : CLAMPED;
  UNROLLED(way, 3) if (how == way) UNROLLED(r, BOTH) load_piece(walk->ahead[r], column.planes, column.frames, r ? bottom : top, column.x, 0, way);
}

FUNC void next_chroma_row(Walk *walk, Column column, int end) {
  UNROLLED(r, BOTH) walk->luma[r] = walk->ahead[r][0];
  UNROLLED(k, VALUES) walk->chroma_terms[k] = chroma_term(walk->ahead[0], column.frames, k / PARTS, k % PARTS);
  load_ahead(walk, column, (walk->y | HALF_Y) + 1, end);
}

// Row y has weight own[y] in this window and, from row `overlap` on, next[y] in the next.
typedef struct {
  GLOBAL const float *own, *next;
  int overlap;
} RowWeights;

FUNC void add_row(Walk *walk, const Strip *luma, Frames frames, RowWeights weights) {
  const float weight = *advance(weights.own, walk->y, 4);
  const float later_weight = walk->y >= weights.overlap ? *advance(weights.next, walk->y, 4) : 0.0f;
  UNROLLED(k, VALUES) {
    const float value = color_of(luma, frames, k / PARTS, walk->chroma_terms[k]);
    add_tap(&walk->sums[0][k], weight, value, false);
    add_tap(&walk->later[k], later_weight, value, false);  // a weight of 0 leaves it empty
  }
  walk->y++;
}

// Adds the rows before `end_row`, after jumping to row `first` unless that is negative.
FUNC void add_rows(Walk *walk, Column column, RowWeights weights, int first, int end_row, int end) {
  if (first >= 0) {
    walk->y = first;
    load_ahead(walk, column, first & ~HALF_Y, end);
    if (first & HALF_Y) next_chroma_row(walk, column, end);
  }
  if (walk->y & HALF_Y && walk->y < end_row) add_row(walk, &walk->luma[HALF_Y], column.frames, weights);
  ROLLED while (walk->y < end_row) {
    next_chroma_row(walk, column, end);
    add_row(walk, &walk->luma[0], column.frames, weights);
    if (HALF_Y && walk->y < end_row) add_row(walk, &walk->luma[HALF_Y], column.frames, weights);
  }
}

// One column of `rows` result rows, whose first pixel is `out`. `values` is its first tap in `mid`, and `has_rows` has
// a bit for each row that is not padding.
FUNC void sum_across(GLOBAL OUT *out, IN_SHARED const float *values, GLOBAL const float *weights, int count, int rows,
                     int has_rows, TableShape shape, Finish finish) {
  Sum sums[TILE_H][KEPT];
  UNROLLED(r, TILE_H) UNROLLED(c, KEPT) sums[r][c] = empty_sum();
  _Pragma("unroll 4") for (int t = 0; t < count; t++) {
    const float weight = *advance(weights, t, 4 * shape.columns);
    UNROLLED(r, TILE_H) UNROLLED(c, KEPT) add_tap(&sums[r][c], weight, values[(r * SPAN + t) * PARTS + c], false);
  }
  const i64 plane_step = PLANAR ? (i64)shape.rows * shape.columns : 1, channel_step = finish.reverses ? -plane_step : plane_step;
  out += stored_channel(finish, 0) * plane_step;
  UNROLLED(r, TILE_H) if (r == 0 || r < rows) {
    GLOBAL OUT *pixel = advance(out, r, shape.columns * PIXEL_STEP * OUT_BYTES);
    UNROLLED(c, KEPT) pixel[c * channel_step] = as_pixels(finished(total_of(sums[r][c]), finish, c, count && has_rows >> r & 1));
  }
}

KERNEL(resize_yuv)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict first, GLOBAL const IN *restrict second,
                   GLOBAL OUT *restrict dst, GLOBAL const Window *restrict windows, GLOBAL const float *restrict weights,
                   Frames frames, TableShape shape, Finish finish, int tile_h, int tile_w) {
  SHARED float mid[TILE_H][SPAN * PARTS];
  const Planes planes = {{plane_of(src, frames, 0, TILE_Z), plane_of(first, frames, 1, TILE_Z), plane_of(second, frames, 2, TILE_Z)}};
  const int x0 = TILE_X * tile_w, end_x = min(x0 + tile_w, shape.columns);
  const int y0 = TILE_Y * tile_h, end_y = min(y0 + tile_h, shape.rows);
  const int from = windows[shape.rows + x0].first & -PIECE, own_x = from + LANE_X * PIECE;
  const Column column = {planes, frames, WHOLE_PIECES ? min(own_x, frames.width - PIECE) : own_x};
  dst += (i64)TILE_Z * shape.rows * shape.columns * KEPT;

  Walk walk;
  walk.y = -1;
  UNROLLED(k, VALUES) walk.later[k] = empty_sum();
  bool has_begun = false;  // whether `later` holds the next window's first rows
  Window next = windows[y0];
  ROLLED for (int top = y0; top < end_y; top += TILE_H) {
    const int rows = min(TILE_H, end_y - top);
    int has_rows = 0;
    ROLLED for (int j = top; j < top + rows; j++) {
      const Window own = next;
      next = windows[min(j + 1, end_y - 1)];
      if (!own.count) continue;
      has_rows |= 1 << (j - top);
      const int start = has_begun ? walk.y : own.first, jump = start == walk.y ? -1 : start, end = own.first + own.count;
      has_begun = j + 1 < end_y && next.count && next.first >= start && next.first < end;

      GLOBAL const float *taps = advance(weights, j, 4 * shape.most_down);
      const RowWeights by_row = {taps - own.first, taps + shape.most_down - next.first, has_begun ? next.first : end};
      UNROLLED(k, VALUES) walk.sums[0][k] = walk.later[k], walk.later[k] = empty_sum();
      add_rows(&walk, column, by_row, jump, end, from + SPAN);
      store_pieces(mid[j - top] + LANE_X * VALUES, walk.sums, 1);
    }
    team_sync();

    GLOBAL OUT *row = advance(dst, top, shape.columns * PIXEL_STEP * OUT_BYTES);
    ROLLED for (int x = x0 + LANE_X; x < end_x; x += TEAM_X) {
      Window across = {from, 0};
      if (has_rows) across = windows[shape.rows + x];
      sum_across(row + x * PIXEL_STEP, mid[0] + (across.first - from) * PARTS, weights + weights_down(shape) + x,
                 across.count, rows, has_rows, shape, finish);
    }
    team_sync();  // before `mid` is written again
  }
}
