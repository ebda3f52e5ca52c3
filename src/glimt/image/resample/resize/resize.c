// Resamples frames down the columns, then along the rows, by the tables of taps.h. Result TILE_Z comes from the frame
// of that number and the only table or, with `by_boxes`, from the only frame and the table of that number.
// It has KEPT channels, interleaved or PLANAR.
//
// A team makes TILE_H rows of `tile_w` pixels, at most COLUMNS. It takes the source columns under them SPAN units at
// a time, usually once. A row of lanes sums one result row's taps at a time into `mid`. Then each lane adds the taps
// that lie there to ROWS pixels of one column. resize.cpu.c does the same for the CPU.
#include "image/resample/resize/pieces.h"
#include "image/resample/resize/sums.h"
#include "image/resample/resize/taps.h"

#define SPAN (PIECES * TEAM_X * PIECE)
#define ROWS (TILE_H * COLUMNS / TEAM)
#define VALUES (RUN * PARTS)  // floats that a piece becomes
#define IN_INTEGERS (IN_PAIRS && !YUV)
#define INTEGER_ZERO 640.0f  // from 512 to 1024, adding 1 to a float's bits adds WEIGHT_STEP

// `line` is the lane's place in a row of `mid`.
FUNC void store_piece(IN_SHARED float *line, int piece, const float *totals) {
  UNROLLED(q, VALUES / 4) {
    float4 four;
    four.x = totals[4 * q], four.y = totals[4 * q + 1], four.z = totals[4 * q + 2], four.w = totals[4 * q + 3];
    ((IN_SHARED float4 *)line)[piece * TEAM_X * (VALUES / 4) + q] = four;
  }
}

// Sums `count` of a lane's pieces, the first at `x`, over a window, one tap at a time.
FUNC void sum_taps(IN_SHARED float *line, Planes planes, Frames frames, Window window, GLOBAL const float *weights, int x, int count, int how) {
  Sum sums[PIECES][VALUES];
  UNROLLED(p, count) UNROLLED(k, VALUES) sums[p][k] = empty_sum();
  ROLLED for (int t = 0; t < window.count; t++) {
    Strip strips[PIECES][3];
    UNROLLED(p, count) load_piece(strips[p], planes, frames, min(window.first + t, frames.height - 1), x, p * TEAM_X * PIECE, how);
    UNROLLED(p, count) UNROLLED(k, VALUES) add_tap(&sums[p][k], weights[t], piece_value(strips[p], frames, k / PARTS, k % PARTS), t == 0);
  }
  UNROLLED(p, count) {
    float totals[VALUES];
    UNROLLED(k, VALUES) totals[k] = total_of(sums[p][k]);
    store_piece(line, p, totals);
  }
}

// The same for all its pieces, two taps at a time, with the loads of `group` pairs in flight. Two rows of YUV 4:2:0
// share their chroma. Plain bytes are summed in integers, at a quarter of the instructions: with rounded weights,
// both ways are exact.
FUNC void sum_pairs(IN_SHARED float *line, Planes planes, Frames frames, Window window, GLOBAL const float *weights, int x, int group, int how) {
  float totals[PIECES][VALUES];
  UNROLLED(p, PIECES) UNROLLED(k, VALUES) totals[p][k] = IN_INTEGERS ? INTEGER_ZERO : 0.0f;
  ROLLED for (int done = 0; done < window.count; done += 2 * group) UNROLLED(g, group) {
    const int t = g ? min(done + 2 * g, window.count - 2) : done, y = window.first + t;
    float2 pair = *(GLOBAL const float2 *)(weights + t);
    if (g && done + 2 * g >= window.count) pair.x = pair.y = 0;  // a branch would hold the loads back
    UNROLLED(p, PIECES) {
      Strip upper[3], lower[3];
      load_piece(upper, planes, frames, y, x, p * TEAM_X * PIECE, how);
      load_piece(lower, planes, frames, min(y + 1, frames.height - 1), x, p * TEAM_X * PIECE, how);
      if (HALF_Y) lower[1] = upper[1], lower[2] = upper[2];
      UNROLLED(k, VALUES) if (IN_INTEGERS) {
        const u32 steps = pick_bytes(weight_in_steps(pair.x), weight_in_steps(pair.y), 0x5410);
        const u32 bytes = pick_bytes(upper->words[k / 4], lower->words[k / 4], k % 4 < 2 ? 0x5140 : 0x7362);
        totals[p][k] = bits_float(dot_halves(float_bits(totals[p][k]), steps, bytes, k % 2));
      } else {
        totals[p][k] = fma(pair.x, piece_value(upper, frames, k / PARTS, k % PARTS), totals[p][k]);
        totals[p][k] = fma(pair.y, piece_value(lower, frames, k / PARTS, k % PARTS), totals[p][k]);
      }
    }
  }
  UNROLLED(p, PIECES) {
    if (IN_INTEGERS) UNROLLED(k, VALUES) totals[p][k] -= INTEGER_ZERO;
    store_piece(line, p, totals[p]);
  }
}

// One result row's sums for the span that starts at `from`.
FUNC void sum_down(IN_SHARED float *line, Planes planes, Frames frames, Window window, GLOBAL const float *weights, int from) {
  const int x = from + LANE_X * PIECE;
  const bool is_inside = has_room(frames, from + SPAN, window.first + window.count);
  const bool is_long = IN_PAIRS && (COMPENSATED || (IN_INTEGERS && window.count > MOST_ROUNDED_TAPS));
  line += LANE_X * VALUES;
  if (!is_inside || is_long) {  // rare, so kept small
    ROLLED for (int p = 0; p < PIECES; p++)
      sum_taps(line + p * TEAM_X * VALUES, planes, frames, window, weights, x + p * TEAM_X * PIECE, 1, is_inside ? INSIDE : CLAMPED);
  } else if (is_aligned(planes, frames)) {
    if (IN_PAIRS) sum_pairs(line, planes, frames, window, weights, x, GROUP, ALIGNED);
    else sum_taps(line, planes, frames, window, weights, x, PIECES, ALIGNED);
  } else {
    if (IN_PAIRS) sum_pairs(line, planes, frames, window, weights, x, 1, INSIDE);
    else sum_taps(line, planes, frames, window, weights, x, PIECES, INSIDE);
  }
}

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

  Sum results[ROWS][KEPT];
  UNROLLED(r, ROWS) UNROLLED(c, KEPT) results[r][c] = empty_sum();
  int done = 0;  // of this lane's taps across, whose weights are loaded one ahead
  GLOBAL const float *own_weights = weights + weights_down(shape) + min(x, last_x);
  float next_weight = *own_weights;

  // A span that cuts a pixel leaves it to the next, which overlaps it.
  ROLLED for (int from = start;; from += SPAN - (UNITS_IN_PIXEL == 3 ? PIECE : 0)) {
    ROLLED for (int round = 0; round < TILE_H / TEAM_Y; round++) {
      const int j = round * TEAM_Y + LANE_Y, y = min(y0 + j, shape.rows - 1);
      Window down = windows[y];
      if (NORMALISES && start >= end) down.count = 0;  // the tile is all padding
      sum_down(mid[j], planes, frames, down, advance(weights, y, 4 * shape.most_down), from);
    }
    team_sync();

    const int ready = x <= last_x ? min(across.count, (int)((u32)(from + SPAN) / UNITS_IN_PIXEL) - across.first) : 0;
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
  dst += TILE_Z * plane_size * KEPT + x * (PLANAR ? 1 : KEPT);
  UNROLLED(r, ROWS) if (x <= last_x && y0 + top + r < shape.rows) {
    const int y = y0 + top + r, has_taps = !NORMALISES || (across.count && windows[y].count);
    GLOBAL OUT *out = advance(dst, y, shape.columns * (PLANAR ? 1 : KEPT) * OUT_BYTES);
    UNROLLED(c, KEPT) out[stored_channel(finish, c) * (PLANAR ? plane_size : 1)] = as_pixels(finished(total_of(results[r][c]), finish, c, has_taps));
  }
}
