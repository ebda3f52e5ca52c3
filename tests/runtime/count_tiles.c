// Adds 1 to each tile's own count.
KERNEL(count_tiles)(GLOBAL int *counts, int down) { global_add(counts + (TILE_Z * down + TILE_Y) * TILES_X + TILE_X, 1); }
