// Marching cubes, second pass: each row's surface, its cubes' cases, and each block's counts of vertices and of triangles.
// A cube has triangles only if frames have seen all its corners, and an edge a vertex only if such a cube uses it.
// A team takes the block `order[TILE_X]`. `counts` has all blocks' vertices in that order, then their triangles.
typedef int Sum;
#include "fusion/meshing/neighborhood.h"
#include "primitives/scan/team_scan.h"

// The team's rows cover y and z from -1 to 8, and bit i of one stands for x = i - 1.
#define SPAN (SIDE + 2)
#define INSIDE_SHIFT 16  // a wide row has the seen voxels below this bit, and those inside from it on
#define PER_LANE (ROWS / TEAM)

FUNC u32 sides_near(GLOBAL const u16 *sides, GLOBAL const int *around, int x, int y, int z) {
  const int block = around[neighbor_at(x, y, z)];
  const u32 bits = block < 0 ? 0 : sides[(i64)block * ROWS + row_in_block(y, z)];
  return (bits & 255) | bits >> 8 << INSIDE_SHIFT;
}

KERNEL(count_surface)(GLOBAL const int *restrict neighbors, GLOBAL const u16 *restrict sides, GLOBAL const int *restrict order,
                      GLOBAL const u8 *restrict case_table, GLOBAL int *restrict ranks, GLOBAL RowSurface *restrict surfaces,
                      GLOBAL u8 *restrict cases, GLOBAL int *restrict counts) {
  SHARED int scratch[TEAM_SCAN_SCRATCH];
  SHARED u32 wide[SPAN * SPAN], cubes[SPAN * SPAN];
  const i64 block = order[TILE_X];
  GLOBAL const int *around = neighbors + block * AROUND;
  FOR_TEAM(i, SPAN * SPAN) {
    const int y = i % SPAN - 1, z = i / SPAN - 1;
    const u32 one_of_each = 1 | 1 << INSIDE_SHIFT;
    const u32 before = sides_near(sides, around, -1, y, z) >> (SIDE - 1) & one_of_each;
    const u32 after = sides_near(sides, around, SIDE, y, z) & one_of_each;
    wide[i] = before | sides_near(sides, around, 0, y, z) << 1 | after << (SIDE + 1);
  }
  team_sync();

  // The rows of cubes at y = 8 wrap around, and are never read.
  FOR_TEAM(i, SPAN * (SPAN - 1) - 1) {
    const u32 in_all = wide[i] & wide[i + 1] & wide[i + SPAN] & wide[i + SPAN + 1];
    const u32 in_any = wide[i] | wide[i + 1] | wide[i + SPAN] | wide[i + SPAN + 1];
    const u32 all_corners = in_all & in_all >> 1, any_corner = in_any | in_any >> 1;
    cubes[i] = all_corners & (any_corner & ~all_corners) >> INSIDE_SHIFT;  // all seen, and some but not all inside
  }
  team_sync();

  RowSurface own[PER_LANE];
  int vertices = 0, triangles = 0;
  for (int k = 0; k < PER_LANE; k++) {
    const int row = LANE * PER_LANE + k, at = (row & 7) + 1 + SPAN * ((row >> 3) + 1);
    const u32 inside[4] = {wide[at] >> INSIDE_SHIFT, wide[at + 1] >> INSIDE_SHIFT, wide[at + SPAN] >> INSIDE_SHIFT, wide[at + SPAN + 1] >> INSIDE_SHIFT};
    // An edge needs ends on different sides, and triangles in one of the four cubes around it.
    const u32 by_y = cubes[at] | cubes[at - SPAN], by_z = cubes[at] | cubes[at - 1];
    const u32 along_x = (inside[0] ^ inside[0] >> 1) & (by_y | by_z | cubes[at - SPAN - 1]);
    const u32 along_y = (inside[0] ^ inside[1]) & (by_y | by_y << 1);
    const u32 along_z = (inside[0] ^ inside[2]) & (by_z | by_z << 1);
    const u32 edges = (along_x >> 1 & 255) | (along_y >> 1 & 255) << 8 | (along_z >> 1 & 255) << 16, own_cubes = cubes[at] >> 1 & 255;
    own[k].members = edges | own_cubes << CUBE_SHIFT;
    own[k].vertices_before = vertices, own[k].triangles_before = triangles;
    vertices += count_bits(edges);
    for (u32 left = own_cubes; left; left &= left - 1) {
      const int x = lowest_bit(left);
      int corners = 0;
      UNROLLED(pair, 4) corners |= (inside[pair] >> (x + 1) & 3) << 2 * pair;
      cases[block * VOXELS + row * SIDE + x] = corners;
      triangles += case_table[corners * CASE_ROW];
    }
  }
  const int earlier = sum_of_earlier_lanes(scratch, vertices | triangles << 16);  // one scan serves both
  for (int k = 0; k < PER_LANE; k++) {
    own[k].vertices_before += earlier & 0xffff, own[k].triangles_before += earlier >> 16;
    surfaces[block * ROWS + LANE * PER_LANE + k] = own[k];
  }
  if (LANE == TEAM - 1) {
    ranks[block] = TILE_X;
    counts[TILE_X] = (earlier & 0xffff) + vertices;
    counts[TILES_X + TILE_X] = (earlier >> 16) + triangles;
  }
}
