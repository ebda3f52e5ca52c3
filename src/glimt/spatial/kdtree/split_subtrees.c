// All the lower levels of the build, from presorted lists (Brown 2015). A team takes one node of 2^bits places, at
// most TILE, and sorts its points along every axis. Within each node below, the lists' ends then give its box and
// their middles its medians, and a stable partition keeps them sorted. Last, it fills the leaves.
// A node that is one leaf does not use the lists, and may have more than TILE places.
//
// The lists are padded with places past the end, which stay last, so that every node is full.
#include "spatial/kdtree/keys.h"
#if TEAM == 1
#include "spatial/kdtree/lists.cpu.h"
#else
#include "spatial/kdtree/lists.h"
#endif
#include "spatial/kdtree/leaves.h"

KERNEL(split_subtrees)(GLOBAL const REAL *restrict points, GLOBAL const KEY *restrict keys, GLOBAL const int *restrict rows,
                       GLOBAL REAL *restrict coordinates, GLOBAL int *restrict indices, GLOBAL REAL *restrict boxes,
                       GLOBAL int *lowest, GLOBAL REAL *restrict splits,
                       int count, int stride, int first_node, int bits, int leaf_bits) {
  SHARED int room[ROOM_WORDS];
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  SHARED u8 widest[TILE / (2 * GROUP)];
  IN_SHARED u16 *lists = (IN_SHARED u16 *)room;
  const int first = TILE_X << bits, length = min(1 << bits, count - first), root = first_node + TILE_X;
  const int levels = bits - leaf_bits;
  keys += first, rows += first;
  sort_lists(room, scratch, keys, stride, length, 1 << bits);  // even for one leaf: PoCL is slow to compile a barrier in a branch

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
      widest[n] = chosen;
      UNROLLED(axis, DIM) {
        if (axis == chosen) store_split(splits, node, axis, median[axis]);
        store_extent(boxes, node, axis, low[axis], high[axis]);
        if (has_empty_sibling) store_extent(boxes, node + 1, axis, INFINITE, -INFINITE);
      }
    }
    team_sync();
    partition_lists(lists, scratch, widest, length, bits);
  }

  const Leaves leaves = {lists, levels > 0, root << levels, 1 << levels, leaf_bits, length};
  fill_coordinates(&leaves, points, keys, rows, stride, (GLOBAL Group *)(coordinates + (i64)first * DIM), boxes);
  fill_indices(&leaves, rows, (GLOBAL GroupIndices *)(indices + first), lowest);
}
