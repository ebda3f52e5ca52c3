// Sums a rectangle of bytes at each pixel, exactly. For the CPU alone. A header before this file says what to make of the sums:
//
//   FUNC Bytes from_sums(Sums sums, const u8 *pixels, Sum area, int whole_limit)
//
// A team makes `run` whole rows of frame TILE_Y. A row and its halo have at most LONGEST_ROW values, and the halo WIDEST.
// It keeps a running sum down each column. If the window is SMALL, its sides are odd, and a row's sums are added one by one.
// Otherwise they are differences of prefix sums along the row.
#include "image/filters/box/running_sums.h"
#include "primitives/pixels/border.h"
#include "primitives/scan/vector_scan.h"

// Adds one row to the columns' sums and takes another out. A null row is all `outside`.
FUNC void slide(Sum *columns, const u8 *entering, const u8 *leaving, int pitch, int outside) {
  int x = 0;
  for (; x + GROUP <= pitch; x += GROUP)
    sums_at(columns + x) += (entering ? widened(entering + x) : (Sum)outside) - (leaving ? widened(leaving + x) : (Sum)outside);
  for (; x < pitch; x++) columns[x] += (entering ? entering[x] : outside) - (leaving ? leaving[x] : outside);
}

#define PIXELS (VECTOR / CHANNELS)  // whole ones in a vector

// From element -VECTOR on; two vectors of zeros come before `columns`. The sums may wrap around, which their
// differences do not mind.
FUNC void sum_prefixes(int *prefixes, const int *columns, int count) {
  Ints sums = splat_int(0);
  for (int x = -VECTOR; x < count; x += PIXELS * CHANNELS) {
    if (PIXELS < 8) {  // each element has moved on by so few pixels that loading them beats shuffling
      UNROLLED(k, PIXELS) sums += load_ints(columns + x - k * CHANNELS);
      store_ints(prefixes + x, sums);
    } else {
      const Ints within = running_sums(load_ints(columns + x), CHANNELS);
      store_ints(prefixes + x, sums + within);
      sums += carried(within, CHANNELS);
    }
  }
}

// `first` is the first window's first column, or its prefix sum. The row has at least GROUP values.
FUNC void finish_row(u8 *out, const u8 *pixels, const Sum *first, int pitch, int halo, Sum area, int whole_limit) {
  for (int next = 0; next < pitch; next += GROUP) {
    const int x = min(next, pitch - GROUP);  // the last group moves back to end with the row
    Sums sums = sums_at(first + x + halo);
    if (SMALL) ROLLED for (int k = 0; k < halo; k += 2 * CHANNELS) sums += sums_at(first + x + k) + sums_at(first + x + k + CHANNELS);
    else sums -= sums_at(first + x - CHANNELS);
    *(Bytes *)(out + x) = from_sums(sums, pixels + x, area, whole_limit);
  }
}

KERNEL(sum_rectangles)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int taps_y, int taps_x,
                     int anchor_y, int anchor_x, int run, int mode, int outside, int whole_limit) {
  SHARED Sum zeros_and_room[LONGEST_ROW + 4 * GROUP], prefixes[SMALL ? GROUP : LONGEST_ROW + 3 * GROUP];
  SHARED int folded[WIDEST];
  const int pitch = width * CHANNELS, reach = anchor_x * CHANNELS, halo = (taps_x - 1) * CHANNELS, y0 = TILE_X * run;
  const int lead = (reach + GROUP - 1) / GROUP * GROUP;  // so that the image's columns are aligned
  Sum *room = zeros_and_room + 2 * GROUP, *columns = room + lead;
  src += (i64)TILE_Y * height * pitch;
  dst += (i64)TILE_Y * height * pitch;
#define BESIDE(k) ((k) - reach + ((k) < reach ? 0 : pitch))
  for (int k = 0; k < halo; k++) folded[k] = border_element(BESIDE(k), width, CHANNELS, mode);
  for (int x = -lead; x < pitch + halo - reach + GROUP; x++) columns[x] = taps_y * outside;
  sums_at(room - GROUP) = sums_at(room - 2 * GROUP) = 0;

#define ROW(y) ({ const int row = border_index((y) - anchor_y, height, mode); row < 0 ? 0 : src + (i64)row * pitch; })
  for (int y = y0; y < y0 + taps_y - 1; y++) slide(columns, ROW(y), 0, pitch, outside);
  for (int y = y0; y < min(height, y0 + run); y++) {
    slide(columns, ROW(y + taps_y - 1), y == y0 ? 0 : ROW(y - 1), pitch, outside);
    if (mode != CONSTANT) for (int k = 0; k < halo; k++) columns[BESIDE(k)] = columns[folded[k]];
    if (!SMALL) sum_prefixes((int *)prefixes + GROUP, (const int *)room, lead + pitch + halo - reach);
    const Sum *first = (SMALL ? room : prefixes + GROUP) + lead - reach;
    finish_row(dst + (i64)y * pitch, src + (i64)y * pitch, first, pitch, halo, taps_y * taps_x, whole_limit);
  }
}
