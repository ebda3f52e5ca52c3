// sums[s] is the sum of the rows offsets[s] to offsets[s + 1] of `values`, which has `columns` columns.
// A team takes segment TILE_X, and TILE of the columns. The order of the additions is fixed.
#include "primitives/maths/team_sums.h"

KERNEL(segment_sums)(GLOBAL const REAL *restrict values, GLOBAL const i64 *restrict offsets, GLOBAL REAL *restrict sums, int columns) {
  SHARED REAL strands[STRAND_SCRATCH(TILE)], totals[TILE];
  const int first = TILE_Y * TILE, here = min(TILE, columns - first);
  FOR_STRANDS(strand) {
    Real mine[TILE];
    clear_sums(mine, TILE);
    for (i64 row = offsets[TILE_X] + strand; row < offsets[TILE_X + 1]; row += STRANDS)
      UNROLLED(k, TILE) if (k < here) mine[k] += values[row * columns + first + k];
    store_strand(strands, strand, mine, TILE);
  }
  add_strands(totals, strands, TILE);
  FOR_TEAM(k, here) sums[(i64)TILE_X * columns + first + k] = totals[k];
}
