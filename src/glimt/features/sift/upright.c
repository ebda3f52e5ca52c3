// Stands in for orientation.c: each sorted point that is no duplicate gets the one angle 0.
// A team takes BLOCK points of frame TILE_Y.
#include "features/sift/sift.h"

KERNEL(set_upright)(GLOBAL const u64 *restrict keys, GLOBAL const int *restrict status, GLOBAL float *restrict angles,
                    GLOBAL int *restrict angle_counts, GLOBAL int *restrict block_totals, int capacity) {
  FOR_TEAM(i, min(BLOCK, status[TILE_Y * COUNTERS + POINTS] - TILE_X * BLOCK)) {
    const i64 at = (i64)TILE_Y * capacity + TILE_X * BLOCK + i;
    const int count = (TILE_X == 0 && i == 0) || keys[at] != keys[at - 1];
    angles[at] = 0.0f, angle_counts[at] = count;
    global_add(block_totals + TILE_Y * TILES_X + TILE_X, count);
  }
}
