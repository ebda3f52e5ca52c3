// A block with the 26 around it, and what count_surface.c leaves for emit_surface.c.
// A voxel owns the cube of which it is the lowest corner, and that cube's three edges that start at it.
#include "fusion/blocks.h"

#define CASE_ROW 16  // bytes; cases.py describes the table

// A voxel's mark: a bit for each of its edges that has a vertex, and how many vertices and triangles
// the block's earlier voxels have.
#define VERTEX_SHIFT 3
#define TRIANGLE_SHIFT 14
FUNC int vertices_before(int mark) { return mark >> VERTEX_SHIFT & ((1 << (TRIANGLE_SHIFT - VERTEX_SHIFT)) - 1); }
FUNC int count_edges(int edges) { return (edges & 1) + (edges >> 1 & 1) + (edges >> 2 & 1); }

// Fills `around` with the 27 blocks' indices. A barrier must follow.
FUNC void find_neighbors(IN_SHARED int *around, GLOBAL const int *table, int mask, GLOBAL const int *coordinates, int block) {
  GLOBAL const int *own = coordinates + 3 * (i64)block;
  FOR_TEAM(i, 27) around[i] = find_block(table, mask, coordinates, own[0] + i % 3 - 1, own[1] + i / 3 % 3 - 1, own[2] + i / 9 - 1);
}

// The address of a voxel whose coordinates, from -8 to 15, count from the middle block's first.
FUNC i64 address_near(IN_SHARED const int *around, int x, int y, int z) {
  return voxel_address(around[((x + SIDE) >> 3) + 3 * ((y + SIDE) >> 3) + 9 * ((z + SIDE) >> 3)], x, y, z);
}
