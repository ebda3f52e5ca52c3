// Ends a union-find: roots[i] is the least member of i's set. A team takes TILE nodes.
KERNEL(find_roots)(GLOBAL const int *restrict parents, GLOBAL int *restrict roots, int count) {
  FOR_TEAM(i, min(TILE, count - TILE_X * TILE)) {
    int root = TILE_X * TILE + i;
    while (parents[root] != root) root = parents[root];
    roots[TILE_X * TILE + i] = root;
  }
}
