// What the passes of marching cubes leave for each other. They work on a block's rows of 8 voxels along x, a bit for each.
// A voxel owns the cube of which it is the lowest corner, and that cube's three edges that start at it.
//
//   neighbors  (blocks, AROUND): the indices of the 3 x 3 x 3 blocks around each, or -1
//   sides      (blocks, ROWS): in the low byte the voxels that frames have seen, in the high one those inside
//   surfaces   (blocks, ROWS): a RowSurface each
#include "fusion/blocks.h"

#define ROWS (SIDE * SIDE)
#define AROUND 27
#define CASE_ROW 16  // bytes; cases.py describes the table

typedef struct {
  u32 members;  // bytes 0 to 2: the edges along x, y and z that have a vertex, in the vertices' order. Byte 3: the cubes with triangles.
  u16 vertices_before, triangles_before;  // in the block's earlier rows
} RowSurface;
#define EDGE_BITS 0xffffffu
#define CUBE_SHIFT 24

// Which neighbour holds a voxel whose coordinates, from -8 to 15, count from the middle block's first.
FUNC int neighbor_at(int x, int y, int z) { return ((x + SIDE) >> 3) + 3 * ((y + SIDE) >> 3) + 9 * ((z + SIDE) >> 3); }
FUNC int row_in_block(int y, int z) { return (y & 7) + SIDE * (z & 7); }
