// Merges each FAN sorted runs of `run` keys, a power of two, into one, stably. A key's new place is the
// number of keys that go before it, found by binary searches whose loads overlap.
// A team places TILE keys.
KERNEL(merge_runs)(GLOBAL const u64 *restrict keys, GLOBAL const int *restrict order,
                   GLOBAL const int *restrict count, GLOBAL u64 *restrict merged,
                   GLOBAL int *restrict merged_order, int run) {
  const int total = *count;
  FOR_TEAM(lane, min(TILE, total - TILE_X * TILE)) {
    const int index = TILE_X * TILE + lane, own_run = index / run % FAN;
    const int first = (index / run - own_run) * run;
    const u64 key = keys[index];
    int before[FAN];
    UNROLLED(r, FAN) before[r] = 0;
    for (int step = total - first > run ? run : 0; step; step /= 2) UNROLLED(r, FAN) {
      const i64 probe = first + (i64)r * run + before[r] + step - 1;
      const bool exists = before[r] + step <= run && probe < total;
      const u64 other = keys[exists ? probe : first];
      before[r] += exists && other < key + (r < own_run) ? step : 0;
    }
    int place = first + index % run;
    UNROLLED(r, FAN) place += r == own_run ? 0 : before[r];
    merged[place] = key;
    merged_order[place] = order[index];
  }
}
