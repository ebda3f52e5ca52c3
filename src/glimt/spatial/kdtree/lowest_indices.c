// Gives the nodes from `first` up to 2^level their lowest index, from their descendants at `level`.
// A team takes TILE nodes.
KERNEL(lowest_indices)(GLOBAL int *lowest, int first, int level) {
  FOR_TEAM(j, min(TILE, (1 << level) - first - TILE_X * TILE)) {
    const int node = first + TILE_X * TILE + j;
    int from = node, span = 1, least = LARGEST_INT;
    while (from < 1 << level) from *= 2, span *= 2;
    for (int i = 0; i < span; i++) least = min(least, lowest[from + i]);
    lowest[node] = least;
  }
}
