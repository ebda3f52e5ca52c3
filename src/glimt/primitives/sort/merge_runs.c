// Merges each FAN sorted runs of `run` keys, a power of two, into one, stably. A key's new place is the
// number of keys that go before it, found by a binary search in each other run.
// A team places TILE keys, which lie in one run of list TILE_Y; its rows of lanes search different runs at once.
KERNEL(merge_runs)(GLOBAL const u64 *restrict keys, GLOBAL const int *restrict order,
                   GLOBAL const int *restrict count, GLOBAL u64 *restrict merged,
                   GLOBAL int *restrict merged_order, int run, int capacity, int count_step) {
  SHARED int places[TILE];
  const i64 list = (i64)TILE_Y * capacity;
  keys += list, order += list, merged += list, merged_order += list;
  const int total = count[TILE_Y * count_step], start = TILE_X * TILE, length = min(TILE, total - start);
  if (length <= 0) return;
  const int own_run = start / run % FAN, first = (start / run - own_run) * run;
  FOR_TEAM(i, TILE) places[i] = first + start % run + i;
  team_sync();

  FOR_Y(r, min(FAN, (total - first - 1) / run + 1)) if (r != own_run) FOR_X(i, length) {
    GLOBAL const u64 *others = keys + first + r * run;
    const int other_length = min(run, total - first - r * run);
    const u64 bound = keys[start + i] + (r < own_run);
    int before = 0;
    for (int step = run; step; step /= 2) {
      const int probe = min(before + step, other_length);
      before = others[probe - 1] < bound ? probe : before;
    }
    shared_add(places + i, before);
  }
  team_sync();
  FOR_TEAM(i, length) merged[places[i]] = keys[start + i], merged_order[places[i]] = order[start + i];
}
