// The layout of a kd-tree. It is a complete binary tree of `depth` levels of inner nodes: the root is
// node 1, and node i has the children 2i and 2i + 1. Leaf j is node 2^depth + j, and holds the points
// from j << leaf_bits on, in the tree's order. So only the last leaf with any points can be partly
// filled, and a node's points follow from its number. Nothing is stored below an empty node.
//
//   coordinates[group][axis]   GROUP points side by side; the last leaf is padded with infinity
//   indices[point]             each point's row in the input
//   boxes[inner node][axis]    the extents of its two children; an empty child's is inside out
//   lowest[node]               the lowest index below it
//   splits[inner node]         the plane between its children
#include "spatial/real.h"

#define GROUP 8
typedef struct ALIGNED { Real at[GROUP]; } Group;
typedef struct ALIGNED { int at[GROUP]; } GroupIndices;
typedef struct ALIGNED { Real low[2], high[2]; } Extents;
typedef struct __attribute__((aligned(2 * sizeof(Real)))) { Real at; int axis; } Split;  // one load reads both

FUNC void store_split(GLOBAL Real *splits, int node, int axis, Real at) {
  GLOBAL Split *split = (GLOBAL Split *)splits + node;
  split->at = at, split->axis = axis;
}

FUNC void store_extent(GLOBAL Real *boxes, int node, int axis, Real low, Real high) {
  GLOBAL Extents *extents = (GLOBAL Extents *)boxes + (i64)(node / 2) * DIM + axis;
  extents->low[node & 1] = low;
  extents->high[node & 1] = high;
}
