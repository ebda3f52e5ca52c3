// Marching cubes, first pass: each voxel's case and mark, and each block's counts of vertices and of triangles.
// A cube has triangles only if frames have seen all its corners, and an edge a vertex only if such a cube uses it.
// A team takes the block `order[TILE_X]`. `counts` has all blocks' vertices in that order, then their triangles.
typedef int Sum;
#include "fusion/meshing/neighborhood.h"
#include "primitives/scan/team_scan.h"

// The team's arrays cover the voxels from -1 to 8 along each axis.
#define SPAN (SIDE + 2)
#define PER_LANE (VOXELS / TEAM)
enum { OUTSIDE = 0, INSIDE = 1, UNSEEN = 256 };  // shifted by a corner's number, UNSEEN stays above every case

FUNC int step_along(int axis) { return axis == 0 ? 1 : axis == 1 ? SPAN : SPAN * SPAN; }

KERNEL(count_surface)(GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances,
                      GLOBAL const int *restrict order, GLOBAL const u8 *restrict case_table, GLOBAL int *restrict ranks,
                      GLOBAL int *restrict marks, GLOBAL u8 *restrict cases, GLOBAL int *restrict counts) {
  SHARED int around[27], scratch[TEAM_SCAN_SCRATCH];
  SHARED u16 sides[SPAN * SPAN * SPAN];
  SHARED u8 cubes[SPAN * SPAN * SPAN];
  const int block = order[TILE_X];
  find_neighbors(around, table, mask, coordinates, block);
  team_sync();

  FOR_TEAM(i, SPAN * SPAN * SPAN) {
    const i64 address = address_near(around, i % SPAN - 1, i / SPAN % SPAN - 1, i / (SPAN * SPAN) - 1);
    GLOBAL const int *sums = distances + first_sum(max(address, (i64)0), 2);
    sides[i] = address < 0 || sums[VOXELS] <= 0 ? UNSEEN : sums[0] < 0 ? INSIDE : OUTSIDE;
  }
  team_sync();

  // Cubes at the end of a row wrap into the next, and are never read.
  FOR_TEAM(i, SPAN * SPAN * (SPAN - 1) - SPAN - 1) {
    int corners = 0;
    UNROLLED(c, 8) corners |= sides[i + (c & 1) + SPAN * (c >> 1 & 1) + SPAN * SPAN * (c >> 2)] << c;
    cubes[i] = corners < 255 ? corners : 0;
  }
  team_sync();

  int own_marks[PER_LANE], total = 0;  // the total has both counts, at their places in a mark
  for (int k = 0; k < PER_LANE; k++) {
    const int voxel = LANE * PER_LANE + k, at = (voxel & 7) + 1 + SPAN * ((voxel >> 3 & 7) + 1) + SPAN * SPAN * ((voxel >> 6) + 1);
    int edges = 0;
    UNROLLED(axis, 3) {
      const int u = step_along((axis + 1) % 3), v = step_along((axis + 2) % 3);
      const bool is_crossed = sides[at] != sides[at + step_along(axis)];
      if (is_crossed && (cubes[at] | cubes[at - u] | cubes[at - v] | cubes[at - u - v])) edges |= 1 << axis;
    }
    cases[(i64)block * VOXELS + voxel] = cubes[at];
    own_marks[k] = total | edges;
    total += (count_edges(edges) << VERTEX_SHIFT) + (case_table[cubes[at] * CASE_ROW] << TRIANGLE_SHIFT);
  }
  const int earlier = sum_of_earlier_lanes(scratch, total);
  for (int k = 0; k < PER_LANE; k++) marks[(i64)block * VOXELS + LANE * PER_LANE + k] = earlier + own_marks[k];
  if (LANE == TEAM - 1) {
    ranks[block] = TILE_X;
    counts[TILE_X] = vertices_before(earlier + total);
    counts[TILES_X + TILE_X] = (earlier + total) >> TRIANGLE_SHIFT;
  }
}
