// The mean distance from each point to the others in its row of k; the first is its own 0.
// A team takes TILE rows.
KERNEL(mean_distances)(GLOBAL const REAL *restrict distances, GLOBAL REAL *restrict means,
                       int count, int k) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const i64 row = TILE_X * TILE + j;
    REAL sum = distances[row * k];
    for (int i = 1; i < k; i++) sum += distances[row * k + i];
    means[row] = sum / max(k - 1, 1);
  }
}
