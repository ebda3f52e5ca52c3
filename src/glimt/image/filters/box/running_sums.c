// The rounded mean of a size_y x size_x box of bytes on a GPU, from exact running sums. A column's sum must fit in
// 16 bits, and a box's in 23. Frames have at least 2 rows of 8 bytes.
//
// A team walks down `strip` rows of `tile_width` pixels, in `together` frames side by side, ROWS rows at a time:
//   1. A lane slides the sums of four columns down those rows. A word of `tile` takes one column's sums in a pair of rows.
//   2. The border's columns are copied from those that they repeat, which must lie in the tile.
//   3. A lane slides a window along RUN pixels of one channel in a pair of rows. The means replace the columns' sums.
//   4. The team stores them.
// Each frame has `stride` words of a row of `tile`: `halo` for the columns on its left, and then its own.
#include "image/filters/box/rounded_mean.h"
#include "primitives/pixels/border.h"

#define PAIRS 8
#define ROWS (2 * PAIRS)
#define PITCH (SPAN + 4)  // with this and an odd RUN, the lanes of step 3 mostly use different banks
#define TWO_TO_23 0x4b000000  // as a float's bits; adding an integer to them adds it to the float

// Ways to load four bytes. A SKEWED load reads the two words around them, which in an array's last row may reach past its end.
enum { ALIGNED, SKEWED, SKEWED_BUT_LAST_ROW };
#define AT_ONCE(way) ((way) == ALIGNED ? 16 : (way) == SKEWED ? 8 : 4)  // rows whose loads are under way together

// A lane's four columns. `last` holds their bytes in the last row.
typedef struct { GLOBAL const u8 *top; int pitch, last_row; u32 last, outside; } Columns;

FUNC u32 load_four(const Columns *columns, int row, int way) {
  const bool is_last = way == SKEWED_BUT_LAST_ROW && row == columns->last_row, is_outside = USES_CVAL && row < 0;
  GLOBAL const u8 *first = advance(columns->top, is_last | is_outside ? 0 : row, columns->pitch);
  GLOBAL const int *words = (GLOBAL const int *)((u64)first & ~(u64)3);
  const u32 word = way == ALIGNED ? *(GLOBAL const int *)first : bytes_from(words[0], words[1], (int)(u64)first);
  return is_outside ? columns->outside : is_last ? columns->last : word;
}

// sums[0] holds the sums of columns 0 and 1 in its halves, and sums[1] those of columns 2 and 3.
FUNC void slide(u32 *sums, u32 entering, u32 leaving) {
  sums[0] += pick_bytes(entering, 0, 0x4140) - pick_bytes(leaving, 0, 0x4140);
  sums[1] += pick_bytes(entering, 0, 0x4342) - pick_bytes(leaving, 0, 0x4342);
}

FUNC void add_rows(u32 *sums, const Columns *columns, IN_SHARED const int *rows, int count, int way) {
  int t = 0;
  if (AT_ONCE(way) > 4) ROLLED for (; t + AT_ONCE(way) <= count; t += AT_ONCE(way)) UNROLLED(k, AT_ONCE(way)) slide(sums, load_four(columns, rows[t + k], way), 0);
  ROLLED for (; t < count; t += 4) UNROLLED(k, 4) {
    const u32 word = load_four(columns, rows[min(t + k, count - 1)], way);
    slide(sums, t + k < count ? word : 0, 0);
  }
}

// Step 1.
FUNC void slide_down(IN_SHARED u32 *place, u32 *sums, const Columns *columns, IN_SHARED const int *entering,
                     IN_SHARED const int *leaving, int way) {
  ROLLED for (int y = 0; y < ROWS; y += AT_ONCE(way)) {
    u32 entered[ROWS], left[ROWS];
    UNROLLED(t, AT_ONCE(way)) entered[t] = load_four(columns, entering[y + t], way), left[t] = load_four(columns, leaving[y + t], way);
    UNROLLED(pair, AT_ONCE(way) / 2) {
      slide(sums, entered[2 * pair], left[2 * pair]);
      const u32 upper[2] = {sums[0], sums[1]};
      slide(sums, entered[2 * pair + 1], left[2 * pair + 1]);
      uint4 four;
      four.x = pick_bytes(upper[0], sums[0], 0x5410), four.y = pick_bytes(upper[0], sums[0], 0x7632);
      four.z = pick_bytes(upper[1], sums[1], 0x5410), four.w = pick_bytes(upper[1], sums[1], 0x7632);
      *(IN_SHARED uint4 *)(place + (y / 2 + pair) * PITCH) = four;
    }
  }
}

// Step 3, from the first window's first column. Byte 0 of a mean is the upper row's, and byte 1 the lower row's.
FUNC void slide_along(u32 *means, IN_SHARED const u32 *first, int size_x, float area, float reciprocal) {
  // `both` adds up whole words, and may wrap around. Less `lower` in its high half, it is the upper row's sum.
  u32 both = TWO_TO_23, lower = TWO_TO_23;
  _Pragma("unroll 8") for (int k = 0; k < size_x; k++) both += first[k * CHANNELS], lower += first[k * CHANNELS] >> 16;
  UNROLLED(t, RUN) {
    if (t) {
      const u32 entering = first[(size_x + t - 1) * CHANNELS], leaving = first[(t - 1) * CHANNELS];
      both += entering - leaving;
      lower += (entering >> 16) - (leaving >> 16);
    }
    const float upper_sum = bits_float(both - (lower << 16)) - 0x1p23f, lower_sum = bits_float(lower) - 0x1p23f;
    means[t] = pick_bytes(rounded_mean(upper_sum, area, reciprocal), rounded_mean(lower_sum, area, reciprocal), 0x40);
  }
}

// Four columns' means as a word for each row of a pair.
FUNC void load_means(u32 *words, IN_SHARED const u32 *place) {
  const uint4 four = *(IN_SHARED const uint4 *)place;
  const u32 left = pick_bytes(four.x, four.y, 0x5140), right = pick_bytes(four.z, four.w, 0x5140);
  words[0] = pick_bytes(left, right, 0x5410), words[1] = pick_bytes(left, right, 0x7632);
}

#define TO_WORD(row) (-(int)(u64)(row) & 3)  // the bytes before a row's first aligned word

// Step 4: in each row, the first aligned word from `out` on, if it lies within `room` bytes. `rows` may exceed ROWS.
FUNC void store_words(GLOBAL u8 *out, int pitch, IN_SHARED const u32 *place, int room, int rows, bool is_aligned) {
  UNROLLED(pair, PAIRS) {
    u32 words[2], next[2];
    load_means(words, place + pair * PITCH);
    if (!is_aligned) load_means(next, place + pair * PITCH + 4);
    UNROLLED(k, 2) {
      const int y = 2 * pair + k, skipped = is_aligned ? 0 : TO_WORD(out + (u32)(y % 4 * pitch));  // it repeats every four rows
      GLOBAL u32 *word = (GLOBAL u32 *)advance(out + skipped, y, pitch);
      const u32 bytes = is_aligned ? words[k] : bytes_from(words[k], next[k], skipped);
      if (y < (skipped + 4 <= room ? rows : 0)) *word = bytes;
    }
  }
}

// The bytes of row y that lie before its aligned words, or after them.
FUNC void store_end(GLOBAL u8 *out, int pitch, IN_SHARED const u32 *place, int length, int y, bool is_after) {
  GLOBAL u8 *row = advance(out, y, pitch);
  const int before = min(TO_WORD(row), length), count = is_after ? (length - before) % 4 : before, first = is_after ? length - count : 0;
  UNROLLED(k, 3) if (k < count) row[first + k] = place[y / 2 * PITCH + first + k] >> y % 2 * 8;
}

KERNEL(mean_of_bytes)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int frames,
                      int tile_width, int strip, int together, int halo, int stride, int size_y, int size_x,
                      int anchor_y, int anchor_x, int mode, int outside, float reciprocal) {
  SHARED u32 tile[PAIRS * PITCH + RUN * CHANNELS];  // the last run may read past the last window
  SHARED int leaving[TALLEST], entering[TALLEST];
  SHARED i16 repeated[2 * WIDEST_HALO];
  const int pitch = width * CHANNELS, x0 = TILE_X * tile_width * CHANNELS, y0 = TILE_Y * strip;
  const int tile_w = min(tile_width * CHANNELS, pitch - x0), tile_h = min(strip, height - y0);
  const int first_frame = TILE_Z * together, tile_frames = min(together, frames - first_frame);
  // The tile reads the columns from -before to `end`, counted from x0. The rest of its halo is border.
  const int before = min(halo, x0), end = min(tile_w + halo, pitch - x0);
  const int border_left = halo - before, border = border_left + tile_w + halo - end;
#define BORDER_COLUMN(k) ((k) < border_left ? (k) - halo : (k) - border_left + end)
  // `halo` is rounded up. No window reads the columns that this adds, so they may repeat any other.
  if (!USES_CVAL) ROLLED FOR_TEAM(k, border) repeated[k] = max(border_element(x0 + BORDER_COLUMN(k), width, CHANNELS, mode) - x0, -before);
  ROLLED FOR_TEAM(t, max(strip, size_y)) {
    leaving[t] = border_index(y0 + t - anchor_y - 1, height, mode);
    entering[t] = border_index(y0 + t - anchor_y - 1 + size_y, height, mode);
  }
  team_sync();

  // A frame's last lanes take the columns on its left, so that its first ones store whole cache lines.
  const int lanes = (before + end + 3) / 4, frame = LANE / lanes, lane = LANE % lanes;
  const int x = 4 * lane < end ? 4 * lane : 4 * (lane - lanes);
  const bool has_columns = frame < tile_frames, is_aligned = ((u64)src | (u64)dst | pitch) % 4 == 0;
  const bool is_at_end = first_frame + tile_frames == frames && x0 + end + 8 > pitch;
  const i64 start = (i64)(first_frame + frame) * height * pitch + x0;
  Columns columns = {src + start + x, pitch, height - 1, 0, outside * 0x01010101u};
  if (has_columns && !is_aligned && is_at_end)
    UNROLLED(k, 4) columns.last |= (u32)*advance(columns.top + min(k, end - x - 1), height - 1, pitch) << 8 * k;
  IN_SHARED u32 *own = tile + frame * stride + halo;
  u32 sums[2] = {0, 0};
  if (has_columns) {
    if (is_aligned) add_rows(sums, &columns, leaving, size_y, ALIGNED);
    else if (!is_at_end) add_rows(sums, &columns, leaving, size_y, SKEWED);
    else add_rows(sums, &columns, leaving, size_y, SKEWED_BUT_LAST_ROW);
  }

  // In step 3, lanes count pairs of rows, then channels, then runs, then frames.
  const int runs = (tile_w + RUN * CHANNELS - 1) / (RUN * CHANNELS), run = LANE / (PAIRS * CHANNELS);
  const bool has_run = run < runs * tile_frames;
  const int run_start = run / runs * stride + halo + run % runs * RUN * CHANNELS + LANE / PAIRS % CHANNELS;
  IN_SHARED u32 *line = tile + LANE % PAIRS * PITCH + run_start;

  ROLLED for (int y = 0; y < tile_h; y += ROWS) {
    if (has_columns) {
      if (is_aligned) slide_down(own + x, sums, &columns, entering + y, leaving + y, ALIGNED);
      else if (!is_at_end) slide_down(own + x, sums, &columns, entering + y, leaving + y, SKEWED);
      else slide_down(own + x, sums, &columns, entering + y, leaving + y, SKEWED_BUT_LAST_ROW);
    }
    team_sync();

    if (has_columns) ROLLED for (int k = lane; k < border; k += lanes) {
      u32 copies[PAIRS];
      UNROLLED(pair, PAIRS) copies[pair] = USES_CVAL ? outside * size_y * 0x10001u : own[pair * PITCH + repeated[k]];
      UNROLLED(pair, PAIRS) own[pair * PITCH + BORDER_COLUMN(k)] = copies[pair];
    }
    team_sync();

    u32 means[RUN];
    if (has_run) slide_along(means, line - anchor_x * CHANNELS, size_x, size_x * size_y, reciprocal);
    else UNROLLED(t, RUN) means[t] = 0;  // left unset, they would hold registers through the other steps
    team_sync();
    if (has_run) UNROLLED(t, RUN) line[t * CHANNELS] = means[t];
    team_sync();

    GLOBAL u8 *out = dst + start + (i64)(y0 + y) * pitch;
    if (has_columns && x >= 0 && x < tile_w) {
      if (is_aligned) store_words(out + x, pitch, own + x, 4, tile_h - y, true);
      else store_words(out + x, pitch, own + x, tile_w - x, tile_h - y, false);
    }
    if (has_columns && !is_aligned) ROLLED for (int i = lane; i < 2 * min(ROWS, tile_h - y); i += lanes) store_end(out, pitch, own, tile_w, i / 2, i % 2);
    team_sync();
  }
}
