// Branch-and-bound search (Friedman, Bentley and Finkel 1977): one query's walk through the tree, depth first,
// the nearer child first.
//
// Why a node may be skipped: the distance to a box is computed by the same operations, in the same order,
// as that to a point, and rounding never reverses an order. So it is at most the computed distance of
// every point inside. At an equal distance only a lower index can still win, so `lowest`, the least index
// under the node, decides.
#include "spatial/kdtree/tree.h"
#include "spatial/kdtree/collect.h"

typedef struct {
  GLOBAL const Group *coordinates;
  GLOBAL const int *indices;
  GLOBAL const Extents *boxes;
  GLOBAL const int *lowest;
  int count, depth, leaf_bits;
} Tree;

FUNC bool may_improve(const Tree *tree, const ResultSet *results, int node, Real squared) {
  if (squared > squared_of(results->worst)) return 0;
  return squared < squared_of(results->worst) || tree->lowest[node] < index_of(results->worst);
}

FUNC void search_leaf(const Tree *tree, ResultSet *results, const Real *query, int leaf) {
  const int groups = (1 << tree->leaf_bits) / GROUP;
  ROLLED for (int g = leaf * groups; g < (leaf + 1) * groups; g++) {
    Real squared[GROUP];
    UNROLLED(axis, DIM) {
      const Group group = tree->coordinates[(i64)g * DIM + axis];
      UNROLLED(i, GROUP) {
        const Real gap = group.at[i] - query[axis];
        squared[i] = axis ? squared[i] + gap * gap : gap * gap;
      }
    }
    u32 candidates = 0;
    UNROLLED(i, GROUP) candidates |= (u32)(squared[i] <= squared_of(results->worst)) << i;
#if KEEP == ONLY_COUNT
    UNROLLED(i, GROUP) results->size += candidates >> i & 1;
#else
    // Lanes take their own next point together, so a GPU loops as often as its busiest lane needs.
    for (; candidates; candidates &= candidates - 1) {
      const int i = lowest_bit(candidates);
      Real chosen = squared[TEAM == 1 ? i : 0];
      if (TEAM > 1) UNROLLED(j, GROUP) chosen = i == j ? squared[j] : chosen;
      const Neighbor found = neighbor(chosen, tree->indices[g * GROUP + i]);
      if (precedes(found, results->worst)) keep(results, found);
    }
#endif
  }
}

// The squared distances to a node's children, which lie `height` above the leaves.
FUNC void measure_children(const Tree *tree, ResultSet *results, const Real *query, int node, int height, Real *squared) {
  Real farthest[2];
  UNROLLED(axis, DIM) {
    const Extents extents = tree->boxes[(i64)node * DIM + axis];
    UNROLLED(side, 2) {
      const Real below = extents.low[side] - query[axis], above = query[axis] - extents.high[side];
      const Real gap = max(max(below, above), (Real)0), reach = min(below, above);
      squared[side] = axis ? squared[side] + gap * gap : gap * gap;
      farthest[side] = axis ? farthest[side] + reach * reach : reach * reach;
    }
  }
#if KEEP == ONLY_COUNT
  // A child that lies wholly within the limit is counted without visiting it.
  UNROLLED(side, 2) if (farthest[side] <= squared_of(results->worst)) {
    const int first = (((2 * node + side) << height) - (1 << tree->depth)) << tree->leaf_bits;
    results->size += min(tree->count - first, 1 << (height + tree->leaf_bits));
    squared[side] = INFINITE;
  }
#endif
}

FUNC void traverse(const Tree *tree, ResultSet *results, const Real *query) {
  // A node's number spells the path to it, so no stack of nodes is needed. Bit h of `pending` says that the
  // sibling at height h is still to be visited, and `pending_distance` holds the distance to its box.
  Real pending_distance[28];
  u32 pending = 0;
  int node = 1, height = tree->depth;
  for (bool wanted = 1;; wanted = 0) {
    // Lanes leave this loop only with a leaf, and so search their leaves together.
    while (height || !wanted) {
      while (!wanted) {
        if (!pending) return;
        const int next = lowest_bit(pending);
        pending &= pending - 1;
        node = node >> (next - height) ^ 1;
        height = next;
        wanted = may_improve(tree, results, node, pending_distance[height]);
      }
      if (!height) break;
      Real squared[2];
      measure_children(tree, results, query, node, --height, squared);
      node = 2 * node + (squared[1] < squared[0]);
      pending_distance[height] = max(squared[0], squared[1]);
      pending |= (u32)(pending_distance[height] <= squared_of(results->worst)) << height;
      wanted = may_improve(tree, results, node, min(squared[0], squared[1]));
    }
    search_leaf(tree, results, query, node - (1 << tree->depth));
  }
}
