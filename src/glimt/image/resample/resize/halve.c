// Halves frames of bytes on a GPU, as halving.h describes. A team makes TILE_W x TILE_H pixels of frame TILE_Z, and a
// lane RUN pixels of ROWS rows. It filters along each source row by dot products of whole words, so it unpacks nothing.
#define IN u8
#define OUT u8
#define RUN (TILE_W / TEAM_X)
#define ROWS (TILE_H / TEAM_Y)
#define VALUES (RUN * CHANNELS)
#define STRIP_LENGTH ((2 * RUN + TAPS - 2) * CHANNELS)
#define RESULT_BYTE 0
#include "image/color/coalescing.h"
#include "image/color/loading.h"
#include "image/resample/resize/halving.h"

#define SOURCE_ROWS (2 * ROWS + 2 * EDGE)
#define WEIGHT(tap) ((tap) == 0 || (tap) == TAPS - 1 ? 1 : 3)

// Result value k of a strip, filtered along the row.
FUNC int sum_across(const Strip *strip, int k) {
  const int first = k / CHANNELS * 2 * CHANNELS + k % CHANNELS;
  int sum = 0;
  UNROLLED(w, (STRIP_LENGTH + 3) / 4) {
    int weights = 0;
    UNROLLED(t, TAPS) if ((first + t * CHANNELS) / 4 == w) weights |= WEIGHT(t) << (first + t * CHANNELS) % 4 * 8;
    if (weights) sum = dot_words(sum, strip->words[w], weights);
  }
  return sum;
}

FUNC int source_row(TableShape shape, int y, int tap) { return min(max(2 * y - EDGE + tap, 0), 2 * shape.rows - 1); }

// Whether the strips of the lane that makes pixel (x, y) lie within the frame. They may spill over a row's ends.
FUNC bool has_room(TableShape shape, int x, int y) {
  const i64 pitch = 2 * shape.columns * CHANNELS, start = (2 * (x - x % RUN) - EDGE) * CHANNELS;
  const int first = source_row(shape, y - y % ROWS, 0), last = source_row(shape, y - y % ROWS, SOURCE_ROWS - 1);
  return first * pitch + start >= 4 && last * pitch + start + STRIP_LENGTH + 8 <= 2 * shape.rows * pitch;
}

FUNC bool is_edge(int at, int count) { return at < EDGE || at >= count - EDGE; }

KERNEL(halve)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, GLOBAL const Window *restrict windows,
              GLOBAL const float *restrict weights, TableShape shape) {
  SHARED u32 staged[TILE_H][TILE_W * CHANNELS / 4 + 4];
  const int x0 = TILE_X * TILE_W, tile_w = min(TILE_W, shape.columns - x0), x = x0 + LANE_X * RUN;
  const int y0 = TILE_Y * TILE_H, tile_h = min(TILE_H, shape.rows - y0), top = LANE_Y * ROWS;
  const i64 values = (i64)shape.rows * shape.columns * CHANNELS;
  src += TILE_Z * 4 * values, dst += TILE_Z * values + x0 * CHANNELS;

  if (x < shape.columns && top < tile_h && has_room(shape, x, y0 + top)) {
    int sums[ROWS][VALUES];
    UNROLLED(r, ROWS) UNROLLED(k, VALUES) sums[r][k] = 0;
    UNROLLED(j, SOURCE_ROWS) {
      Strip strip;
      fetch_inside(&strip, advance(src + (2 * x - EDGE) * CHANNELS, source_row(shape, y0 + top, j), 2 * shape.columns * CHANNELS), STRIP_LENGTH);
      UNROLLED(k, VALUES) {
        const int across = sum_across(&strip, k);
        UNROLLED(r, ROWS) if (j >= 2 * r && j < 2 * r + TAPS) sums[r][k] += WEIGHT(j - 2 * r) * across;
      }
    }
    UNROLLED(r, ROWS) {
      UNROLLED(k, VALUES) sums[r][k] = level_of(sums[r][k]);
      stage(&staged[top + r][LANE_X * VALUES / 4], sums[r], VALUES / 4);
    }
  }

  // The edges, and the pixels of lanes that had no room, follow the table.
  const int last_x = x0 + tile_w - 1, last_y = y0 + tile_h - 1;
  const bool checks_all = is_edge(y0, shape.rows) || is_edge(last_y, shape.rows) || !has_room(shape, x0, y0) || !has_room(shape, last_x, last_y);
  if (checks_all || is_edge(x0, shape.columns) || is_edge(last_x, shape.columns)) {
    team_sync();
    const int checked = checks_all ? tile_w : min(tile_w, 2);  // pixels of each row: all, or its two ends
    ROLLED FOR_TEAM(i, tile_h * checked * CHANNELS) {
      const int c = i % CHANNELS, j = i / CHANNELS / checked, n = i / CHANNELS % checked, at = checks_all ? n : n * (tile_w - 1);
      if (is_edge(x0 + at, shape.columns) || is_edge(y0 + j, shape.rows) || !has_room(shape, x0 + at, y0 + j))
        ((IN_SHARED u8 *)staged[j])[at * CHANNELS + c] = follow_table(src + c, windows, weights, shape, y0 + j, x0 + at);
    }
  }
  team_sync();
  ROLLED for (int j = top; j < min(top + ROWS, tile_h); j++)
    write_staged(advance(dst, y0 + j, shape.columns * CHANNELS), staged[j], tile_w * CHANNELS, TILE_W * CHANNELS);
}
