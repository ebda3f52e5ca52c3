// One query's walk through the tree, depth first, the nearer child first.
//
// Why a node may be skipped: the distance to a box is computed by the same operations, in the same order,
// as that to a point, and rounding never reverses an order. So it is at most the computed distance of
// every point inside. At an equal distance only a lower index can still win, and `lowest` knows of those.
#include "spatial/kdtree/tree.h"
#include "spatial/kdtree/collect.h"

typedef struct {
  GLOBAL const Group *coordinates;
  GLOBAL const int *indices;
  GLOBAL const Extents *boxes;
  GLOBAL const int *lowest;
  int count, depth, leaf_bits;
} Tree;

FUNC bool may_improve(const Tree *tree, const Kept *kept, int node, Real squared) {
  if (squared > squared_of(kept->worst)) return 0;
  return squared < squared_of(kept->worst) || tree->lowest[node] < index_of(kept->worst);
}

FUNC void search_leaf(const Tree *tree, Kept *kept, const Real *query, int leaf) {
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
    u32 hopeful = 0;
    UNROLLED(i, GROUP) hopeful |= (u32)(squared[i] <= squared_of(kept->worst)) << i;
#if KEEP == ONLY_COUNT
    UNROLLED(i, GROUP) kept->size += hopeful >> i & 1;
#else
    // Lanes take their own next point together, so a GPU loops as often as its busiest lane needs.
    for (; hopeful; hopeful &= hopeful - 1) {
      const int i = lowest_bit(hopeful);
      Real chosen = squared[TEAM == 1 ? i : 0];
      if (TEAM > 1) UNROLLED(j, GROUP) chosen = i == j ? squared[j] : chosen;
      const Neighbor found = neighbor(chosen, tree->indices[g * GROUP + i]);
      if (precedes(found, kept->worst)) keep(kept, found);
    }
#endif
  }
}

// The squared distances to a node's children, which lie `height` above the leaves.
FUNC void measure_children(const Tree *tree, Kept *kept, const Real *query, int node, int height, Real *squared) {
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
  // A child that lies wholly within the limit is counted unseen.
  UNROLLED(side, 2) if (farthest[side] <= squared_of(kept->worst)) {
    const int first = (((2 * node + side) << height) - (1 << tree->depth)) << tree->leaf_bits;
    kept->size += min(tree->count - first, 1 << (height + tree->leaf_bits));
    squared[side] = INFINITE;
  }
#endif
}

FUNC void traverse(const Tree *tree, Kept *kept, const Real *query) {
  // The path to a node is in its number. So the stack is a bit, and a distance, for each height at
  // which the path's sibling still waits.
  Real waiting_at[28];
  u32 waiting = 0;
  int node = 1, height = tree->depth;
  for (bool wanted = 1;; wanted = 0) {
    // Lanes leave this loop only with a leaf, and so search their leaves together.
    while (height || !wanted) {
      while (!wanted) {
        if (!waiting) return;
        const int next = lowest_bit(waiting);
        waiting &= waiting - 1;
        node = node >> (next - height) ^ 1;
        height = next;
        wanted = may_improve(tree, kept, node, waiting_at[height]);
      }
      if (!height) break;
      Real squared[2];
      measure_children(tree, kept, query, node, --height, squared);
      node = 2 * node + (squared[1] < squared[0]);
      waiting_at[height] = max(squared[0], squared[1]);
      waiting |= (u32)(waiting_at[height] <= squared_of(kept->worst)) << height;
      wanted = may_improve(tree, kept, node, min(squared[0], squared[1]));
    }
    search_leaf(tree, kept, query, node - (1 << tree->depth));
  }
}
