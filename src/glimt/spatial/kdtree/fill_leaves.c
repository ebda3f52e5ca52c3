// Copies the points into the leaves, in the order of `list`, and finds each leaf's box and lowest index.
// A team takes TILE leaves.
#include "spatial/kdtree/tree.h"

KERNEL(fill_leaves)(GLOBAL const REAL *restrict points, GLOBAL const int *restrict list,
                    GLOBAL REAL *restrict coordinates, GLOBAL int *restrict indices,
                    GLOBAL REAL *restrict boxes, GLOBAL int *restrict lowest, int count, int depth,
                    int leaf_bits) {
  FOR_TEAM(j, min(TILE, (1 << depth) - TILE_X * TILE)) {
    const int leaf = TILE_X * TILE + j, start = leaf << leaf_bits;
    Real low[DIM], high[DIM];
    UNROLLED(axis, DIM) low[axis] = INFINITE, high[axis] = -INFINITE;
    int least = LARGEST_INT;
    for (int first = start; start < count && first < start + (1 << leaf_bits); first += GROUP) {
#if TEAM == 1  // millions of points outgrow a CPU's cache
      UNROLLED(i, GROUP) __builtin_prefetch(points + (i64)list[min(first + 4 * GROUP + i, count - 1)] * DIM);
#endif
      int index[GROUP];
      UNROLLED(i, GROUP) {
        indices[first + i] = index[i] = first + i < count ? list[first + i] : LARGEST_INT;
        least = min(least, index[i]);
      }
      UNROLLED(axis, DIM) {
        Group group;
        UNROLLED(i, GROUP) {
          group.at[i] = first + i < count ? points[(i64)index[i] * DIM + axis] : INFINITE;
          low[axis] = min(low[axis], group.at[i]);
          if (first + i < count) high[axis] = max(high[axis], group.at[i]);
        }
        ((GLOBAL Group *)coordinates)[(i64)(first / GROUP) * DIM + axis] = group;
      }
    }
    UNROLLED(axis, DIM) store_extent(boxes, (1 << depth) + leaf, axis, low[axis], high[axis]);
    lowest[(1 << depth) + leaf] = least;
  }
}
