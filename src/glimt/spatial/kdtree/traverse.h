// Branch-and-bound search (Friedman, Bentley and Finkel 1977): one query's walk through the tree, depth first,
// the nearer child first.
//
// Why a node may be skipped: the distance to a box is computed by the same operations, in the same order,
// as that to a point, and rounding never reverses an order. So it is at most the computed distance of
// every point inside. At an equal distance only a lower index can still win, so `lowest`, the least index
// under the node, decides.
#include "spatial/kdtree/collect.h"

typedef struct {
  GLOBAL const Group *coordinates;
  GLOBAL const GroupIndices *indices;
  GLOBAL const Extents *boxes;
  GLOBAL const int *lowest;
  int count, depth, leaf_bits;
} Tree;

FUNC bool may_improve(const Tree *tree, const ResultSet *results, int node, Real squared) {
  if (squared != squared_of(results->worst)) return squared < squared_of(results->worst);
  return tree->lowest[node] < index_of(results->worst);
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
    collect(results, squared, tree->indices + g);
  }
}

// The squared distances to a node's children, which lie `height` above the leaves.
FUNC void measure_children(const Tree *tree, ResultSet *results, const Real *query, int node, int height, Real *squared) {
  Real farthest[2];
  UNROLLED(axis, DIM) {
    const Extents extents = tree->boxes[(i64)node * DIM + axis];
    UNROLLED(side, 2) {
      const Real below = extents.low[side] - query[axis], above = query[axis] - extents.high[side];
      const Real gap = greatest_or_zero(below, above), reach = min(below, above);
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

// A node's number spells the path to it, so no stack of nodes is needed. Bit h of `pending` says that the sibling at
// height h is still to be visited, and `pending_squared[h]` is then the squared distance to its box.
typedef struct {
  int node, height;
  u32 pending;
} Walk;

// Goes to the nearer child, and returns whether that may improve the results.
FUNC bool descend(const Tree *tree, ResultSet *results, const Real *query, Walk *walk, Real *pending_squared) {
  Real squared[2];
  measure_children(tree, results, query, walk->node, --walk->height, squared);
  walk->node = 2 * walk->node + (squared[1] < squared[0]);
  const Real farther = max(squared[0], squared[1]);
  const bool is_pending = farther <= squared_of(results->worst);
  if (TEAM == 1 || is_pending) pending_squared[walk->height] = farther;  // a GPU saves a store, and the CPU a branch
  walk->pending |= (u32)is_pending << walk->height;
  return may_improve(tree, results, walk->node, min(squared[0], squared[1]));
}

// Goes to the lowest pending node that may still improve the results, and returns whether there is one.
FUNC bool backtrack(const Tree *tree, const ResultSet *results, Walk *walk, const Real *pending_squared) {
  while (walk->pending) {
    const int height = lowest_bit(walk->pending);
    walk->pending &= walk->pending - 1;
    walk->node = walk->node >> (height - walk->height) ^ 1;
    walk->height = height;
    if (may_improve(tree, results, walk->node, pending_squared[height])) return 1;
  }
  return 0;
}

// The first leaf rules out most of the nodes that were passed on the way down. A GPU's lanes drop those together here.
// Otherwise each would backtrack over them in its own time, while all the others waited.
FUNC void drop_distant(const Tree *tree, const ResultSet *results, Walk *walk, const Real *pending_squared) {
  u32 distant = 0;
  _Pragma("unroll 4") for (int height = 0; height < tree->depth; height++) {
    const Real squared = walk->pending >> height & 1 ? pending_squared[height] : 0;
    distant |= (u32)(squared > squared_of(results->worst)) << height;
  }
  walk->pending &= ~distant;
}

FUNC void traverse(const Tree *tree, ResultSet *results, const Real *query) {
  Real pending_squared[28];
  Walk walk = {1, tree->depth, 0};
  for (bool is_first = 1;; is_first = 0) {
    // A GPU's lanes search their leaves together. Those that have one wait for the others, for at most PATIENCE steps.
    for (int step = is_first ? -tree->depth : 0; walk.height && (!PATIENCE || step < PATIENCE); step++)
      if (!descend(tree, results, query, &walk, pending_squared) && !backtrack(tree, results, &walk, pending_squared)) return;
    if (walk.height) continue;
    search_leaf(tree, results, query, walk.node - (1 << tree->depth));
    if (TEAM > 1 && is_first) drop_distant(tree, results, &walk, pending_squared);
    if (!backtrack(tree, results, &walk, pending_squared)) return;
  }
}
