// Rank sort: sorts each run of RUN keys, stably, by counting the keys that go before each one.
// `order` gets where each key came from. A team sorts one run of list TILE_Y.
KERNEL(sort_runs)(GLOBAL const u64 *restrict keys, GLOBAL const int *restrict count,
                  GLOBAL u64 *restrict sorted, GLOBAL int *restrict order, int capacity, int count_step) {
  SHARED u64 run[RUN];
  const i64 list = (i64)TILE_Y * capacity;
  keys += list, sorted += list, order += list;
  const int first = TILE_X * RUN, length = min(RUN, count[TILE_Y * count_step] - first);
  if (length <= 0) return;
  FOR_TEAM(i, RUN) run[i] = i < length ? keys[first + i] : ~(u64)0;
  team_sync();

  FOR_TEAM(i, length) {
    const u64 key = run[i];
    int rank = 0;
    _Pragma("unroll 16") for (int j = 0; j < RUN; j++) rank += run[j] < key + (j < i);
    sorted[first + rank] = key;
    order[first + rank] = first + i;
  }
}
