// Sets `found` if some value is `wanted`: 1 for any that has one of the `significant` bits, and 0 for one
// that has none. A team takes TILE values.
KERNEL(find_truth)(GLOBAL const UNIT *restrict src, GLOBAL int *found, i64 count, u64 significant, int wanted) {
  SHARED int in_tile[1];
  const i64 first = (i64)TILE_X * TILE;
  if (LANE == 0) in_tile[0] = 0;
  team_sync();

  u8 mine = 0;
  const u8 unwanted = !wanted;
  FOR_TEAM(i, (int)min(count - first, (i64)TILE)) mine |= ((src[first + i] & (UNIT)significant) != 0) ^ unwanted;
  if (mine) shared_max(in_tile, 1);
  team_sync();
  if (LANE == 0 && in_tile[0] && !global_load(found)) global_exchange(found, 1);
}
