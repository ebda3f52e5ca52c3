// The first pass of resize.c. A row of lanes makes ROUNDS adjacent rows of `mid`, each SPAN units long, and a lane
// PIECES pieces of each. There are three ways to the same sums.
#include "image/resample/resize/pieces.h"
#include "image/resample/resize/sums.h"
#include "image/resample/resize/taps.h"

#define SPAN (PIECES * TEAM_X * PIECE)
#define ROUNDS (TILE_H / TEAM_Y)
#define VALUES (RUN * PARTS)  // floats that a piece becomes

// The source of one frame, and the lane's first unit in it.
typedef struct {
  Planes planes;
  Frames frames;
  int x;
} Column;

FUNC void load_pieces(Strip strips[PIECES][3], Column column, int y, int count, int how) {
  UNROLLED(p, count) load_piece(strips[p], column.planes, column.frames, min(y, column.frames.height - 1), column.x, p * TEAM_X * PIECE, how);
}

// `line` is the lane's place in a row of `mid`.
FUNC void store_pieces(IN_SHARED float *line, Sum sums[PIECES][VALUES], int count) {
  UNROLLED(p, count) UNROLLED(q, VALUES / 4) {
    const Sum *some = &sums[p][4 * q];
    float4 four;
    four.x = total_of(some[0]), four.y = total_of(some[1]), four.z = total_of(some[2]), four.w = total_of(some[3]);
    ((IN_SHARED float4 *)line)[p * TEAM_X * (VALUES / 4) + q] = four;
  }
}

// The plain way, for the first `count` pieces.
FUNC void sum_taps(IN_SHARED float *line, Column column, Window window, GLOBAL const float *weights, int count, int how) {
  Sum sums[PIECES][VALUES];
  UNROLLED(p, count) UNROLLED(k, VALUES) sums[p][k] = empty_sum();
  ROLLED for (int t = 0; t < window.count; t++) {
    Strip strips[PIECES][3];
    load_pieces(strips, column, window.first + t, count, how);
    UNROLLED(p, count) UNROLLED(k, VALUES) add_tap(&sums[p][k], weights[t], piece_value(strips[p], column.frames, k / PARTS, k % PARTS), t == 0);
  }
  store_pieces(line, sums, count);
}

// With a table for bytes: in integers, at a quarter of the instructions. The loads of `group` pairs
// of rows are in flight together.
#define INTEGER_ZERO 640.0f  // from 512 to 1024, adding 1 to a float's bits adds WEIGHT_STEP
FUNC void sum_bytes(IN_SHARED float *line, Column column, Window window, GLOBAL const float *weights, int group, int how) {
  int totals[PIECES][VALUES];
  UNROLLED(p, PIECES) UNROLLED(k, VALUES) totals[p][k] = float_bits(INTEGER_ZERO);
  ROLLED for (int done = 0; done < window.count; done += 2 * group) UNROLLED(g, group) {
    const int t = g ? min(done + 2 * g, window.count - 2) : done;
    Strip upper[PIECES][3], lower[PIECES][3];
    load_pieces(upper, column, window.first + t, PIECES, how);
    load_pieces(lower, column, window.first + t + 1, PIECES, how);
    const float2 pair = *(GLOBAL const float2 *)(weights + t);
    const bool is_repeat = g && done + 2 * g >= window.count;  // a branch on this would hold the loads back
    const u32 steps = is_repeat ? 0 : pick_bytes(weight_in_steps(pair.x), weight_in_steps(pair.y), 0x5410);
    UNROLLED(p, PIECES) UNROLLED(k, VALUES) {
      const u32 bytes = pick_bytes(upper[p]->words[k / 4], lower[p]->words[k / 4], k % 4 < 2 ? 0x5140 : 0x7362);
      totals[p][k] = dot_halves(totals[p][k], steps, bytes, k % 2);
    }
  }
  Sum sums[PIECES][VALUES];
  UNROLLED(p, PIECES) UNROLLED(k, VALUES) sums[p][k] = empty_sum(), sums[p][k].total = bits_float(totals[p][k]) - INTEGER_ZERO;
  store_pieces(line, sums, PIECES);
}

// For YUV, where converting costs more than summing: `count` rows of `mid` in one walk down the source. A source row
// also goes into the next window's sums, unless that starts too early. With a linear filter it is then converted once.
FUNC void sum_sliding(IN_SHARED float *line, Column column, GLOBAL const Window *windows, GLOBAL const float *weights,
                      int weights_pitch, int count, int how) {
  Sum later[PIECES][VALUES];
  UNROLLED(p, PIECES) UNROLLED(k, VALUES) later[p][k] = empty_sum();
  Strip ahead[GROUP][PIECES][3];  // rows y, y + 1, ...
  float tints[PIECES][VALUES];
  int y = -1, tinted_row = -1;
  bool has_begun = false;
  Window next = windows[0];
  ROLLED for (int j = 0; j < count; j++, line += SPAN * PARTS, weights += weights_pitch) {
    const Window own = next;
    next = windows[min(j + 1, count - 1)];
    if (own.count && !has_begun && y != own.first) {
      y = own.first;
      UNROLLED(g, GROUP) load_pieces(ahead[g], column, y + g, PIECES, how);
    }
    const int end = own.count ? own.first + own.count : y;
    const int shared_from = j + 1 < count && next.count && next.first >= y ? next.first : end;
    Sum sums[PIECES][VALUES];
    UNROLLED(p, PIECES) UNROLLED(k, VALUES) sums[p][k] = later[p][k], later[p][k] = empty_sum();

    GLOBAL const float *own_weight = weights + (y - own.first), *next_weight = weights + weights_pitch + (y - next.first);
    ROLLED for (; y < end; y++, own_weight++, next_weight++) {
      const float weight = *own_weight, later_weight = y >= shared_from ? *next_weight : 0.0f;
      if (y >> HALF_Y != tinted_row) {
        tinted_row = y >> HALF_Y;
        UNROLLED(p, PIECES) UNROLLED(k, VALUES) tints[p][k] = tint_of(ahead[0][p], column.frames, k / PARTS, k % PARTS);
      }
      float values[PIECES][VALUES];
      UNROLLED(p, PIECES) UNROLLED(k, VALUES) values[p][k] = tinted(ahead[0][p], column.frames, k / PARTS, tints[p][k]);
      UNROLLED(g, GROUP - 1) UNROLLED(p, PIECES) UNROLLED(s, 3) ahead[g][p][s] = ahead[g + 1][p][s];
      load_pieces(ahead[GROUP - 1], column, y + GROUP, PIECES, how);
      UNROLLED(p, PIECES) UNROLLED(k, VALUES) {
        add_tap(&sums[p][k], weight, values[p][k], false);
        add_tap(&later[p][k], later_weight, values[p][k], false);  // a weight of 0 leaves it empty
      }
    }
    has_begun = shared_from < end;
    store_pieces(line, sums, PIECES);
  }
}

// `count` rows, whose windows and weights are given, for the span that starts at `from`.
FUNC void sum_down(IN_SHARED float *lines, Planes planes, Frames frames, GLOBAL const Window *windows, GLOBAL const float *weights,
                   int weights_pitch, int count, int from) {
  const Column column = {planes, frames, from + LANE_X * PIECE};
  lines += LANE_X * VALUES;
  if (YUV && has_room(frames, from + SPAN, windows[count - 1].first + windows[count - 1].count + GROUP)) {
    if (is_aligned(planes, frames)) sum_sliding(lines, column, windows, weights, weights_pitch, count, ALIGNED);
    else sum_sliding(lines, column, windows, weights, weights_pitch, count, INSIDE);
    return;
  }
  ROLLED for (int j = 0; j < count; j++, lines += SPAN * PARTS, weights += weights_pitch) {
    const Window window = windows[j];
    const bool is_inside = has_room(frames, from + SPAN, window.first + window.count);
    if (YUV || !is_inside || (IN_INTEGERS && window.count > MOST_ROUNDED_TAPS)) {  // rare, so kept small
      ROLLED for (int p = 0; p < PIECES; p++) {
        const Column one = {planes, frames, column.x + p * TEAM_X * PIECE};
        sum_taps(lines + p * TEAM_X * VALUES, one, window, weights, 1, is_inside ? INSIDE : CLAMPED);
      }
    } else if (is_aligned(planes, frames)) {
      if (IN_INTEGERS) sum_bytes(lines, column, window, weights, GROUP, ALIGNED);
      else sum_taps(lines, column, window, weights, PIECES, ALIGNED);
    } else {
      if (IN_INTEGERS) sum_bytes(lines, column, window, weights, 1, INSIDE);
      else sum_taps(lines, column, window, weights, PIECES, INSIDE);
    }
  }
}
