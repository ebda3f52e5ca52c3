// keys[i] is the node, `levels` below the root, whose cell holds query i. The tree's order is a
// space-filling curve that follows the data, whatever its outliers. A team takes TILE queries, and a lane
// ABREAST of them at once, so that their loads overlap.
#include "spatial/kdtree/tree.h"

KERNEL(locate)(GLOBAL const REAL *restrict queries, GLOBAL const REAL *restrict splits,
               GLOBAL u32 *restrict keys, int count, int levels) {
  FOR_TEAM(j, TILE / ABREAST) {
    int row[ABREAST], node[ABREAST];
    Real query[ABREAST][DIM];
    UNROLLED(a, ABREAST) {
      row[a] = TILE_X * TILE + a * (TILE / ABREAST) + j, node[a] = 1;
      UNROLLED(axis, DIM) query[a][axis] = queries[(i64)min(row[a], count - 1) * DIM + axis];
    }
    if (row[0] >= count) break;
    for (int level = 0; level < levels; level++) UNROLLED(a, ABREAST) {
      const Split split = ((GLOBAL const Split *)splits)[node[a]];
      Real value = TEAM == 1 ? queries[(i64)min(row[a], count - 1) * DIM + split.axis] : query[a][0];
      if (TEAM > 1) UNROLLED(axis, DIM) value = split.axis == axis ? query[a][axis] : value;
      node[a] = 2 * node[a] + (value > split.at);  // strictly, so that nothing passes the infinite split before an empty child
    }
    UNROLLED(a, ABREAST) if (row[a] < count) keys[row[a]] = node[a] - (1 << levels);
  }
}
