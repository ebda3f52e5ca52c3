// Enters the blocks into an empty hash table and, if there are new arrays, copies them there. A team takes one block.
#include "fusion/blocks.h"

FUNC void copy_sums(GLOBAL int *to, GLOBAL const int *from, int block, int sums) {
  const i64 first = (i64)block * sums * VOXELS;
  FOR_TEAM(i, sums * VOXELS / VECTOR) store_ints(to + first + i * VECTOR, load_ints(from + first + i * VECTOR));
}

KERNEL(move_blocks)(GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances, GLOBAL const int *restrict colors,
                    GLOBAL int *restrict new_coordinates, GLOBAL int *restrict new_distances, GLOBAL int *restrict new_colors,
                    GLOBAL int *restrict table, int mask) {
  const int block = TILE_X;
  GLOBAL const int *at = coordinates + 3 * (i64)block;
  if (LANE == 0) insert_block(table, mask, block, at[0], at[1], at[2]);
  if (new_coordinates) FOR_TEAM(axis, 3) new_coordinates[3 * (i64)block + axis] = at[axis];
  if (new_distances) copy_sums(new_distances, distances, block, DISTANCE_SUMS);
  if (new_colors) copy_sums(new_colors, colors, block, COLOR_SUMS);
}
