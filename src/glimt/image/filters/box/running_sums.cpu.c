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

// The columns' sums, from those of the row before: one row enters and another leaves. A null row is all `outside`.
FUNC void slide(Sum *columns, const Sum *before, const u8 *entering, const u8 *leaving, int pitch, int outside) {
  i64 x = 0;
  if (entering && leaving) for (; x + GROUP <= pitch; x += GROUP) sums_at(columns + x) = sums_at(before + x) + widened(entering + x) - widened(leaving + x);
  for (; x + GROUP <= pitch; x += GROUP)
    sums_at(columns + x) = sums_at(before + x) + (entering ? widened(entering + x) : (Sum)outside) - (leaving ? widened(leaving + x) : (Sum)outside);
  ROLLED for (; x < pitch; x++) columns[x] = before[x] + (entering ? entering[x] : outside) - (leaving ? leaving[x] : outside);
}

#define SHORT_ROWS 2048  // sums in all; they stay in the first-level cache
#define PIXELS (VECTOR / CHANNELS)  // whole ones in a vector

// From element -VECTOR on; two vectors of zeros come before `columns`. The sums may wrap around, which their
// differences do not mind.
FUNC void sum_prefixes(int *prefixes, const int *columns, int count) {
  Ints sums = splat_int(0), earlier_fours = sums;
  _Pragma("unroll 4") for (i64 x = -VECTOR; x < count; x += PIXELS * CHANNELS) {
    if (PIXELS < 8) {  // each element has moved on by so few pixels that loading them beats shuffling
      Ints added = load_ints(columns + x);
      UNROLLED(k, PIXELS - 1) added += load_ints(columns + x - (k + 1) * CHANNELS);
      store_ints(prefixes + x, sums += added);
#if VECTOR == 8
    } else if (CHANNELS == 1) {  // AVX2 moves halves of vectors quickly, but not single elements
      Ints fours = load_ints(columns + x);
      UNROLLED(k, 3) fours += load_ints(columns + x - k - 1);
      store_ints(prefixes + x, sums += fours + __builtin_shufflevector(earlier_fours, fours, 4, 5, 6, 7, 8, 9, 10, 11));
      earlier_fours = fours;
#endif
    } else {
      const Ints within = running_sums(load_ints(columns + x), CHANNELS);
      store_ints(prefixes + x, sums + within);
      sums += carried(within, CHANNELS);
    }
  }
}

// GROUP results. `first` is the first window's first column, or its prefix sum.
FUNC void finish_group(u8 *out, const u8 *pixels, const Sum *first, int halo, Sum area, int whole_limit) {
  Sums sums = sums_at(first + halo);
  if (SMALL) ROLLED for (int k = 0; k < halo; k += 2 * CHANNELS) sums += sums_at(first + k) + sums_at(first + k + CHANNELS);
  else sums -= sums_at(first - CHANNELS);
  *(Bytes *)out = from_sums(sums, pixels, area, whole_limit);
}

// The row has at least GROUP values, so the last group can move back to end with it.
FUNC void finish_row(u8 *out, const u8 *pixels, const Sum *first, int pitch, int halo, Sum area, int whole_limit) {
  const i64 last = pitch - GROUP;
  for (i64 x = 0; x < last; x += GROUP) finish_group(out + x, pixels + x, first + x, halo, area, whole_limit);
  finish_group(out + last, pixels + last, first + last, halo, area, whole_limit);
}

KERNEL(sum_rectangles)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int taps_y, int taps_x,
                     int anchor_y, int anchor_x, int run, int mode, int outside, int whole_limit) {
  SHARED Sum zeros_and_room[LONGEST_ROW + 4 * GROUP], prefixes[SMALL ? GROUP : LONGEST_ROW + 4 * GROUP];
  SHARED int folded[WIDEST];
  const int pitch = width * CHANNELS, reach = anchor_x * CHANNELS, halo = (taps_x - 1) * CHANNELS;
  const int y0 = TILE_X * run, end = min(height, y0 + run);
  const int lead = (reach + VECTOR - 1) / VECTOR * VECTOR;  // so that the image's columns are aligned
  // Short rows are taken several at a time, end to end. A vector load would otherwise wait for the stores just before it.
  const int stride = (lead + pitch + halo - reach + VECTOR - 1) / VECTOR * VECTOR, together = max(1, min(SHORT_ROWS / stride, 16));
  Sum *room = zeros_and_room + 2 * GROUP;
  src += (i64)TILE_Y * height * pitch;
  dst += (i64)TILE_Y * height * pitch;
#define COLUMNS(r) (room + (r) * stride + lead)
#define BESIDE(k) ((k) - reach + ((k) < reach ? 0 : pitch))
  for (int k = 0; k < halo; k++) folded[k] = border_element(BESIDE(k), width, CHANNELS, mode);
  for (int x = 0; x < together * stride + GROUP; x += GROUP) sums_at(room + x) = (Sum)(taps_y * outside);
  sums_at(room - GROUP) = sums_at(room - 2 * GROUP) = 0;

#define ROW(y) ({ const int row = border_index((y) - anchor_y, height, mode); row < 0 ? 0 : src + (i64)row * pitch; })
  Sum *before = COLUMNS(0);
  for (int y = y0; y < y0 + taps_y - 1; y++) slide(before, before, ROW(y), 0, pitch, outside);
  for (int y = y0; y < end; y += together) {
    const int rows = min(together, end - y);
    for (int r = 0; r < rows; before = COLUMNS(r++))
      slide(COLUMNS(r), before, ROW(y + r + taps_y - 1), y + r == y0 ? 0 : ROW(y + r - 1), pitch, outside);
    if (mode != CONSTANT) for (int k = 0; k < halo; k++) {
      const i64 to = BESIDE(k), from = folded[k];
      Sum *columns = COLUMNS(0);
      _Pragma("unroll 4") for (int r = 0; r < rows; r++, columns += stride) columns[to] = columns[from];
    }
    if (!SMALL) sum_prefixes((int *)prefixes + GROUP, (const int *)room, rows * stride);
    for (int r = 0; r < rows; r++) {
      const Sum *first = (SMALL ? room : prefixes + GROUP) + r * stride + lead - reach;
      finish_row(dst + (i64)(y + r) * pitch, src + (i64)(y + r) * pitch, first, pitch, halo, taps_y * taps_x, whole_limit);
    }
  }
}
