// The first step of a level of the build. Within every node, lists[axis] holds its points sorted along
// that axis, so the lists' ends give its box. The node is split across its widest axis, in the middle
// of its 2^bits places, and each point's side goes to sides[index].
// A team takes TILE places: whole nodes, or part of one.
#include "spatial/kdtree/tree.h"

KERNEL(split_nodes)(GLOBAL const REAL *restrict points, GLOBAL const int *restrict lists,
                    GLOBAL u8 *restrict sides, GLOBAL REAL *restrict boxes,
                    GLOBAL REAL *restrict splits, GLOBAL u8 *restrict axes, int count, int stride,
                    int level, int bits) {
  SHARED u8 widest[TILE / (2 * GROUP)];
  const int first = TILE_X * TILE, length = min(TILE, count - first);
  FOR_TEAM(n, ((length - 1) >> bits) + 1) {
    const int start = ((first >> bits) + n) << bits, node = (1 << level) + (start >> bits);
    const int last = min(start + (1 << bits), count) - 1, middle = start + (1 << (bits - 1));
    const bool owns = start >= first, ends_early = last == count - 1 && node % 2 == 0;
    Real width = -1;
    int chosen = 0;
    UNROLLED(axis, DIM) {
      GLOBAL const int *list = lists + (i64)axis * stride;
      const Real low = points[(i64)list[start] * DIM + axis], high = points[(i64)list[last] * DIM + axis];
      if (high - low > width) width = high - low, chosen = axis;
      if (owns) store_extent(boxes, node, axis, low, high);
      if (owns && ends_early) store_extent(boxes, node + 1, axis, INFINITE, -INFINITE);
    }
    widest[n] = chosen;
    if (owns) {
      axes[node] = chosen;
      splits[node] = middle > last ? INFINITE : points[(i64)lists[(i64)chosen * stride + middle] * DIM + chosen];
    }
  }
  team_sync();

  const int side_by_side = TEAM == 1 ? GROUP : 1;  // places that share their node and their side
  FOR_TEAM(run, (length + side_by_side - 1) / side_by_side) {
    const int i = run * side_by_side, side = (first + i) >> (bits - 1) & 1;
    GLOBAL const int *list = lists + (i64)widest[i >> bits] * stride + first + i;
    UNROLLED(j, side_by_side) if (i + j < length) sides[list[j]] = side;
  }
}
