// Enters the first `count` blocks into an empty hash table. A team takes TILE blocks.
#include "fusion/blocks.h"

KERNEL(insert_blocks)(GLOBAL const int *restrict coordinates, GLOBAL int *restrict table, int mask, int count) {
  FOR_TEAM(i, min(TILE, count - TILE_X * TILE)) {
    const int block = TILE_X * TILE + i;
    GLOBAL const int *at = coordinates + 3 * (i64)block;
    insert_block(table, mask, block, at[0], at[1], at[2]);
  }
}
