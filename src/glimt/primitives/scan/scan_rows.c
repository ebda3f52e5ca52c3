// Exclusive prefix sums, row by row. Cuts `length` counts into rows of `row_length`, and gives each count
// the sum of those before it in its row, and each row its total. A team takes one row, and a lane a run of it.
typedef SUM Sum;
#include "primitives/scan/team_scan.h"

KERNEL(scan_rows)(GLOBAL const int *restrict counts, GLOBAL SUM *restrict before,
                  GLOBAL SUM *restrict totals, i64 length, int row_length) {
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  const int run = (row_length + TEAM - 1) / TEAM;
  const i64 row = (i64)TILE_X * row_length, first = row + LANE * run;
  const i64 end = min(min(first + run, row + row_length), length);
  Sum mine = 0;
  for (i64 i = first; i < end; i++) mine += counts[i];
  Sum sum = sum_of_earlier_lanes(scratch, mine);
  for (i64 i = first; i < end; i++) {
    before[i] = sum;
    sum += counts[i];
  }
  if (LANE == TEAM - 1) totals[TILE_X] = sum;
}
