#include "primitives/union_find/union_find.h"

KERNEL(unite_edges)(GLOBAL const int *restrict edges, GLOBAL UNORDERED int *parents, int count) {
  FOR_X(k, min(TILE, count - TILE_X * TILE)) {
    const int edge = TILE_X * TILE + k;
    unite(parents, edges[2 * edge], edges[2 * edge + 1]);
  }
}
