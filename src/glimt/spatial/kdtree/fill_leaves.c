// Copies the points into the leaves, from their places in `order` if there is one, and finds each leaf's box and
// lowest index. A team takes TILE leaves.
#include "spatial/kdtree/keys.h"

typedef struct ALIGNED { int at[GROUP]; } GroupIndices;

KERNEL(fill_leaves)(GLOBAL const REAL *restrict points, GLOBAL const KEY *restrict keys,
                    GLOBAL const int *restrict rows, GLOBAL const int *restrict order,
                    GLOBAL REAL *restrict coordinates, GLOBAL int *restrict indices,
                    GLOBAL REAL *restrict boxes, GLOBAL int *restrict lowest, int stride, int count, int depth,
                    int leaf_bits) {
  FOR_TEAM(j, min(TILE, (1 << depth) - TILE_X * TILE)) {
    const int leaf = TILE_X * TILE + j, start = leaf << leaf_bits;
    Real low[DIM], high[DIM];
    UNROLLED(axis, DIM) low[axis] = INFINITE, high[axis] = -INFINITE;
    int least = LARGEST_INT;
    for (int first = start; start < count && first < start + (1 << leaf_bits); first += GROUP) {
#if TEAM == 1  // `order` jumps about within a subtree, so the next subtree is fetched meanwhile
      UNROLLED(axis, DIM) __builtin_prefetch(keys + (i64)axis * stride + first + AHEAD, 0, 2);
      __builtin_prefetch(rows + first + AHEAD, 0, 2);
#endif
      int place[GROUP];
      GroupIndices group_indices;
      UNROLLED(i, GROUP) {
        const int held = min(first + i, count - 1);
        place[i] = order ? order[held] : held;
        group_indices.at[i] = first + i < count ? rows[place[i]] : LARGEST_INT;
        least = min(least, group_indices.at[i]);
      }
      ((GLOBAL GroupIndices *)indices)[first / GROUP] = group_indices;
      UNROLLED(axis, DIM) {
        Group group;
        UNROLLED(i, GROUP) {
          const Real value = value_of(keys[(i64)axis * stride + place[i]]);
          low[axis] = min(low[axis], value), high[axis] = max(high[axis], value);
          group.at[i] = first + i < count ? value : INFINITE;
        }
        // A key does not tell -0 from +0.
        UNROLLED(i, GROUP) if (group.at[i] == 0) group.at[i] = points[(i64)group_indices.at[i] * DIM + axis];
        ((GLOBAL Group *)coordinates)[(i64)(first / GROUP) * DIM + axis] = group;
      }
    }
    UNROLLED(axis, DIM) store_extent(boxes, (1 << depth) + leaf, axis, low[axis], high[axis]);
    lowest[(1 << depth) + leaf] = least;
  }
}
