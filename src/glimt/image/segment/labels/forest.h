// The union-find of a whole frame's runs, in device memory.
#include "image/segment/labels/runs.h"

#define OWN_FOREST
typedef struct { GLOBAL int *parents; int words; } Forest;
FUNC int parent_of(Forest forest, int node) {
  if (node == SEEDED) return node;
  return global_load(forest.parents + entry_of(node, forest.words));
}
FUNC int lower_parent(Forest forest, int node, int parent) {
  return global_min(forest.parents + entry_of(node, forest.words), parent);
}
#include "primitives/union_find/union_find.h"
