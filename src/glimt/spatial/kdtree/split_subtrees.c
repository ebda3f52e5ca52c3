// All the lower levels of the build, from presorted lists (Brown 2015). A team takes one node of 2^bits places, at
// most TILE, and sorts its points along every axis. Within each node below, the lists' ends then give its box and
// their middles its medians, and a stable partition keeps them sorted. order[i] gets the place of the tree's point i.
//
// The lists are padded with places past the end, which stay last, so that every node is full.
#include "spatial/kdtree/keys.h"
#if TEAM == 1
#include "spatial/kdtree/lists.cpu.h"
#else
#include "spatial/kdtree/lists.h"
#endif

KERNEL(split_subtrees)(GLOBAL const KEY *restrict keys, GLOBAL REAL *restrict boxes, GLOBAL REAL *restrict splits,
                       GLOBAL u8 *restrict axes, GLOBAL int *restrict order,
                       int count, int stride, int first_node, int bits, int leaf_bits) {
  SHARED int room[ROOM_WORDS];
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  SHARED u8 widest[TILE / (2 * GROUP)];
  IN_SHARED u16 *lists = (IN_SHARED u16 *)room;
  const int first = TILE_X << bits, length = min(1 << bits, count - first), root = first_node + TILE_X;
  keys += first;
  sort_lists(room, scratch, keys, stride, length, 1 << bits);

  for (int leftmost = root; bits > leaf_bits; leftmost *= 2, bits--) {
    FOR_TEAM(n, ((length - 1) >> bits) + 1) {
      const int node = leftmost + n, start = n << bits;
      const int last = min(start + (1 << bits), length) - 1, middle = start + (1 << (bits - 1));
      Real low[DIM], high[DIM], median[DIM];
      UNROLLED(axis, DIM) {
        GLOBAL const Bits *along = keys + (i64)axis * stride;
        IN_SHARED const u16 *list = lists + axis * TILE;
        low[axis] = value_of(along[list[start]]), high[axis] = value_of(along[list[last]]);
        median[axis] = middle <= last ? value_of(along[list[middle]]) : INFINITE;
      }
      const int chosen = widest_axis(low, high);
      const bool has_empty_sibling = node % 2 == 0 && first + last == count - 1;
      axes[node] = widest[n] = chosen;
      UNROLLED(axis, DIM) {
        if (axis == chosen) splits[node] = median[axis];
        store_extent(boxes, node, axis, low[axis], high[axis]);
        if (has_empty_sibling) store_extent(boxes, node + 1, axis, INFINITE, -INFINITE);
      }
    }
    team_sync();
    partition_lists(lists, scratch, widest, length, bits);
  }
  FOR_TEAM(i, length) order[first + i] = first + lists[i];
}
