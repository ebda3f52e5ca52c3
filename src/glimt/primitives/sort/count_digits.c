// The first step of a radix pass: counts[list][digit][tile] is how many of a tile's keys have that
// byte at `shift`. The lists lie `stride` apart. A team counts TILE keys of one list.
KERNEL(count_digits)(GLOBAL const KEY *restrict keys, GLOBAL int *restrict counts, int length,
                     int stride, int shift) {
  SHARED int seen[256];
  FOR_TEAM(digit, 256) seen[digit] = 0;
  team_sync();

  keys += (i64)TILE_Y * stride + TILE_X * TILE;
  FOR_TEAM(i, min(TILE, length - TILE_X * TILE)) shared_add(&seen[keys[i] >> shift & 255], 1);
  team_sync();

  FOR_TEAM(digit, 256) counts[(i64)(TILE_Y * 256 + digit) * TILES_X + TILE_X] = seen[digit];
}
