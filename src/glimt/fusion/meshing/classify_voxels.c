// Marching cubes, first pass: each block's neighbours and sides, as in neighborhood.h, and a key that sorts it by z, y and x.
// This is the only pass that reads every voxel. A team takes one block.
#include "fusion/meshing/neighborhood.h"

typedef struct __attribute__((aligned(16))) { int at[SIDE]; } RowSums;

KERNEL(classify_voxels)(GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances,
                        GLOBAL int *restrict neighbors, GLOBAL u16 *restrict sides, GLOBAL u64 *restrict keys, GLOBAL int *restrict count,
                        int low_x, int low_y, int low_z, u64 span_x, u64 span_y) {
  const i64 block = TILE_X;
  GLOBAL const RowSums *rows = (GLOBAL const RowSums *)(distances + first_sum(block * VOXELS, DISTANCE_SUMS));
  FOR_TEAM(row, ROWS) {
    const RowSums sums = rows[row], weights = rows[ROWS + row];
    int bits = 0;
    UNROLLED(x, SIDE) bits |= (weights.at[x] > 0 ? 1 << x : 0) | (sums.at[x] < 0 ? 256 << x : 0);
    sides[block * ROWS + row] = bits;
  }
  const int x = coordinates[3 * block], y = coordinates[3 * block + 1], z = coordinates[3 * block + 2];
  FOR_TEAM(i, AROUND) neighbors[block * AROUND + i] = find_block(table, mask, coordinates, x + i % 3 - 1, y + i / 3 % 3 - 1, z + i / 9 - 1);
  if (LANE == 0) keys[block] = ((z - low_z) * span_y + (y - low_y)) * span_x + (x - low_x);
  if (LANE == 0 && block == 0) count[0] = TILES_X;  // the sort wants it on the device
}
