// The median of bytes in a rectangle of up to MOST_TAPS a side, at a cost that does not grow with it (Perreault and
// Hebert 2007). For the CPU alone. A team makes `run` rows of TILE_W pixels of one channel of one frame.
//
// Each column has a histogram of its taps_y keys, and a window's is the sum of its columns'. Histograms have two
// tiers, of the keys' high and low four bits. All are cumulative, so that one comparison finds a rank.
#include "primitives/pixels/border.h"

#define COLUMNS (TILE_W + MOST_TAPS - 1)
typedef VECTOR_OF(u8, 16) Counts;
typedef VECTOR_OF(u16, 16) Sums;
#define widened(counts) __builtin_convertvector(counts, Sums)

// What one key with this digit adds to a cumulative histogram.
FUNC Counts step_at(int digit) {
  static const u8 steps[32] = {[16 ... 31] = 1};
  Counts step;
  __builtin_memcpy(&step, steps + 16 - digit, 16);
  return step;
}

FUNC int first_above(Sums sums, int rank) {
  typedef VECTOR_OF(bool, 16) Flags;
  return lowest_bit(__builtin_bit_cast(u16, __builtin_convertvector(sums > (u16)rank, Flags)));
}

FUNC Sums sum_of(const Counts *columns, int count) {
  Sums sums = 0;
  for (int t = 0; t < count; t++) sums += widened(columns[t]);
  return sums;
}

// Adds a row of the image to the columns' histograms, or with a `sign` of -1 takes it out.
FUNC void add_row(Counts *coarse, Counts fine[16][COLUMNS], const u8 *src, int row, i64 pitch, const int *places, int count,
                  int outside, int sign) {
  const u8 *pixels = src + max(row, 0) * pitch;
  for (int c = 0; c < count; c++) {
    const int key = (row | places[c]) < 0 ? outside : pixels[places[c]];
    coarse[c] += (u8)sign * step_at(key >> 4);
    fine[key >> 4][c] += (u8)sign * step_at(key & 15);
  }
}

FUNC void make_row(u8 *out, int count, int channels, const Counts *coarse, Counts fine[16][COLUMNS], int taps_x, int rank) {
  Sums window = sum_of(coarse, taps_x - 1), details[16];
  int updated_at[16];  // a fine histogram catches up only when the median is in it
  for (int digit = 0; digit < 16; digit++) updated_at[digit] = -taps_x;
  for (int x = 0; x < count; x++) {
    window += widened(coarse[x + taps_x - 1]);
    const int high = first_above(window, rank);
    const int under = high ? window[high - 1] : 0;
    Sums detail;
    if (2 * (x - updated_at[high]) > taps_x) {
      detail = sum_of(fine[high] + x, taps_x);
    } else {
      detail = details[high];
      ROLLED for (int c = updated_at[high]; c < x; c++) detail += widened(fine[high][c + taps_x]) - widened(fine[high][c]);
    }
    details[high] = detail, updated_at[high] = x;
    out[x * channels] = (u8)(16 * high + first_above(detail, rank - under));
    window -= widened(coarse[x]);
  }
}

KERNEL(median_by_columns)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int taps_y, int taps_x, int width,
                          int height, int channels, int mode, int outside, int run) {
  SHARED Counts coarse[COLUMNS], fine[16][COLUMNS];
  SHARED int places[COLUMNS];
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * run, tile_w = min(TILE_W, width - x0), columns = tile_w + taps_x - 1;
  const i64 pitch = (i64)width * channels, first = TILE_Z / channels * pitch * height + TILE_Z % channels;
  src += first, dst += first;
  for (int c = 0; c < columns; c++) {
    places[c] = border_index(x0 + c - taps_x / 2, width, mode) * channels;
    coarse[c] = 0;
    UNROLLED(digit, 16) fine[digit][c] = 0;
  }

#define ADD_ROW(y, sign) add_row(coarse, fine, src, border_index((y) - taps_y / 2, height, mode), pitch, places, columns, outside & 255, sign)
  for (int y = y0; y < y0 + taps_y - 1; y++) ADD_ROW(y, 1);
  for (int y = y0; y < min(height, y0 + run); y++) {
    ADD_ROW(y + taps_y - 1, 1);
    make_row(dst + y * pitch + x0 * channels, tile_w, channels, coarse, fine, taps_x, taps_y * taps_x / 2);
    ADD_ROW(y, -1);
  }
}
