// Sets `length` counts to 0. A team takes TILE of them.
KERNEL(clear_counts)(GLOBAL u32 *restrict counts, i64 length) {
  const i64 first = (i64)TILE_X * TILE;
  FOR_X(i, (int)min(length - first, (i64)TILE)) counts[first + i] = 0;
}
