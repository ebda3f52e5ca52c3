// Lists, in order, the rows that select_matches.c passed, and their number. A team takes BLOCK rows of pair TILE_Y.
#include "features/matching/nearest.h"
#include "primitives/scan/compaction.h"

KERNEL(list_matches)(GLOBAL const i64 *restrict partners, GLOBAL const int *restrict block_totals,
                     GLOBAL int *restrict indices, GLOBAL float *restrict distances, GLOBAL int *restrict counts,
                     GLOBAL const int *restrict ranges, int most_rows) {
  SHARED int scratch[SCAN_SCRATCH];
  const int rows = ranges_of(ranges, TILE_Y, most_rows, 0).rows;
  partners += (i64)TILE_Y * most_rows, indices += (i64)TILE_Y * most_rows * 2, distances += (i64)TILE_Y * most_rows;
  const int first = TILE_X * BLOCK + LANE * ITEMS_PER_LANE, end = min(first + ITEMS_PER_LANE, rows);
  int needed = 0;
  for (int row = first; row < end; row++) needed += partners[row] >= 0;
  int slot = first_slot(scratch, block_totals + (i64)TILE_Y * TILES_X, TILE_X, needed);
  if (first < max(rows, 1) && end == rows) counts[TILE_Y] = slot + needed;
  for (int row = first; row < end; row++) if (partners[row] >= 0) {
    indices[2 * slot] = row, indices[2 * slot + 1] = index_of(partners[row]);
    distances[slot++] = bits_float(distance_of(partners[row]));
  }
}
