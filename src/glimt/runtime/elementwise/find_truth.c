// Sets `found` if some value is `wanted`: 1 for any that has one of the `significant` bits, and 0 for one
// that has none. A team takes TILE values.
KERNEL(find_truth)(GLOBAL const UNIT *restrict src, GLOBAL int *found, i64 count, u64 significant, int wanted) {
  SHARED int in_tile[1];
  const i64 first = (i64)TILE_X * TILE;
  if (LANE == 0) in_tile[0] = 0;
  team_sync();

  // On the CPU tiles run in turn, so most can be skipped once the answer is known.
  const i64 length = TEAM == 1 && global_load(found) ? 0 : min(count - first, (i64)TILE);
  UNIT any_bits = 0, least = (UNIT)significant;
  src += first;
  for (i64 i = LANE; i < length; i += TEAM) {
    const UNIT value = src[i] & (UNIT)significant;
    any_bits |= value;
    least = value < least ? value : least;
  }
  if (wanted ? any_bits != 0 : least == 0) shared_max(in_tile, 1);
  team_sync();
  if (LANE == 0 && in_tile[0] && !global_load(found)) global_exchange(found, 1);
}
