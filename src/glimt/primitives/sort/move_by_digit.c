// The last step of a radix pass: moves each key and its value to its place in the order of the byte at
// `shift`, stably. `before` and `totals` are the scan of count_digits.c's counts. With no `values`, a
// key's value is its position; with no `moved_keys`, only values move. A team moves TILE keys.
typedef int Sum;
#include "primitives/scan/team_scan.h"

#if TEAM > 1
#include "primitives/sort/tile_sort.h"
#endif

KERNEL(move_by_digit)(GLOBAL const KEY *restrict keys, GLOBAL const int *restrict values,
                      GLOBAL const int *restrict before, GLOBAL const int *restrict totals,
                      GLOBAL KEY *restrict moved_keys, GLOBAL int *restrict moved_values, int length,
                      int stride, int shift) {
  SHARED int places[256];  // of the tile's first key with each digit
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  const i64 list = (i64)TILE_Y * stride;
  const int first = TILE_X * TILE, count = min(TILE, length - first);
  keys += list + first;

  const int digits = 256 / TEAM, first_digit = TILE_Y * 256 + LANE * digits;
  int sum = 0;
  for (int d = 0; d < digits; d++) sum += totals[first_digit + d];
  sum = sum_of_earlier_lanes(scratch, sum);
  for (int d = 0; d < digits; d++) {
    places[LANE * digits + d] = sum + (TILE_X ? before[(i64)(first_digit + d) * TILES_X + TILE_X] : 0);
    sum += totals[first_digit + d];
  }

#if TEAM == 1
  for (int from = 0; from < count; from++) {
    const i64 to = list + places[keys[from] >> shift & 255]++;
#else
  // Sorted within the tile first, the keys of one digit leave side by side. An item is a digit above
  // a position; those past the end sort last.
  SHARED int items[SPREAD(TILE)];
  SHARED u16 counters[COUNTERS];
  UNROLLED(j, ITEMS) {
    const u32 i = j * TEAM + LANE;
    items[SPREAD(i)] = (i < count ? (int)(keys[i] >> shift & 255) : 255) << 16 | i;
  }
  team_sync();
  sort_by_nibble(items, counters, scratch, 16);
  sort_by_nibble(items, counters, scratch, 20);
  UNROLLED(j, ITEMS) {
    const u32 i = j * TEAM + LANE;
    const int digit = items[SPREAD(i)] >> 16;
    if (i && digit != items[SPREAD(i - 1)] >> 16) places[digit] -= i;
  }
  team_sync();

  UNROLLED(j, ITEMS) {
    const int i = j * TEAM + LANE, item = items[SPREAD((u32)i)], from = item & 0xffff;
    if (i >= count) continue;
    const i64 to = list + places[item >> 16] + i;
#endif
    if (moved_keys) moved_keys[to] = keys[from];
    moved_values[to] = values ? values[list + first + from] : first + from;
  }
}
