// The first pass of resize.c. A row of lanes makes ROUNDS adjacent rows of `mid`, each SPAN units long, and a lane
// PIECES pieces of each. There are two ways to the same sums.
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

// `count` rows, whose windows and weights are given, for the span that starts at `from`.
FUNC void sum_down(IN_SHARED float *lines, Planes planes, Frames frames, GLOBAL const Window *windows, GLOBAL const float *weights,
                   int weights_pitch, int count, int from) {
  const Column column = {planes, frames, from + LANE_X * PIECE};
  lines += LANE_X * VALUES;
  ROLLED for (int j = 0; j < count; j++, lines += SPAN * PARTS, weights += weights_pitch) {
    const Window window = windows[j];
    const bool is_inside = has_room(frames, from + SPAN, window.first + window.count);
    if (!is_inside || (IN_INTEGERS && window.count > MOST_ROUNDED_TAPS)) {  // rare, so kept small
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
