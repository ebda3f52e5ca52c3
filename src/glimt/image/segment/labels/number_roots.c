// The fourth step of labelling on a GPU: numbers the roots from 1 in scan order, and stores the complement of each
// number in place of its parent. `counts` gets each frame's last number.
// If there are `areas`, with room for every possible run, those of these labels are set to 0.
// A team takes one BLOCK of the words of frame TILE_Y.
#include "image/segment/labels/runs.h"
#include "primitives/scan/compaction.h"

KERNEL(number_roots)(GLOBAL int *restrict parents, GLOBAL const u32 *restrict roots, GLOBAL const int *restrict totals,
                     GLOBAL int *restrict counts, GLOBAL int *restrict areas, int words) {
  SHARED int scratch[SCAN_SCRATCH];
  const i64 earlier_words = (i64)TILE_Y * words;
  const int first = TILE_X * BLOCK + LANE * ITEMS_PER_LANE, end = min(first + ITEMS_PER_LANE, words);
  roots += earlier_words, parents += earlier_words * RUNS;
  int mine = 0;
  for (int index = first; index < end; index++) mine += count_bits(roots[index]);

  int label = first_slot(scratch, totals + (i64)TILE_Y * TILES_X, TILE_X, mine);
  for (int index = first; index < end; index++) {
    for (u32 rest = roots[index]; rest; rest &= rest - 1) {
      if (areas) areas[earlier_words * RUNS + label] = 0;
      label++;
      parents[lowest_bit(rest) * words + index] = ~label;
    }
  }
  if (TILE_X == TILES_X - 1 && LANE == TEAM - 1) counts[TILE_Y] = label;
}
