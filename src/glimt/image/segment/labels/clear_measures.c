// Readies `count` components for add_up_runs.c. A team takes TILE of them.
KERNEL(clear_measures)(GLOBAL int *restrict areas, GLOBAL int *restrict boxes, GLOBAL u32 *restrict sums, i64 count) {
  const i64 first = (i64)TILE_X * TILE;
  const int length = (int)min(count - first, (i64)TILE);
  FOR_TEAM(i, length) areas[first + i] = 0;
  FOR_TEAM(i, 4 * length) {
    boxes[4 * first + i] = i % 4 < 2 ? LARGEST_INT : 0;
    sums[4 * first + i] = 0;
  }
}
