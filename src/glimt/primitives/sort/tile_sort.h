// One pass of a radix sort of TILE items in a GPU's team memory. It needs team_scan.h.
#define ITEMS (TILE / TEAM)
#define SPREAD(i) ((i) + (i) / 32)  // where item i lies; keeps lanes that read runs on different banks
#define COUNTERS (16 * TEAM + TEAM / 2)
#define COUNTER(i) counters[(i) + (i) / 64 * 2]
#define OWN_COUNTER(digit) (&COUNTER((u32)LANE))[(digit) * (TEAM + TEAM / 32)]  // that of digit * TEAM + LANE

// The lane's run. ITEMS divides 32, so it has no gap.
FUNC IN_SHARED int *own_items(IN_SHARED int *items) { return items + SPREAD((u32)LANE * ITEMS); }

// Sorts the tile's items by the four bits at `shift`, stably. Each lane counts its own run of items,
// and a scan of the counters, digit by digit and lane by lane, gives every item its place.
FUNC void sort_by_nibble(IN_SHARED int *items, IN_SHARED u16 *counters, IN_SHARED Sum *scratch, int shift) {
  int mine[ITEMS], rank[ITEMS], counted[16], sum = 0;
  UNROLLED(digit, 16) OWN_COUNTER(digit) = 0;
  UNROLLED(i, ITEMS) {
    mine[i] = own_items(items)[i];
    rank[i] = OWN_COUNTER(mine[i] >> shift & 15)++;
  }
  team_sync();

  const u32 run = LANE * 16;
  UNROLLED(i, 16) sum += counted[i] = (&COUNTER(run))[i];
  sum = sum_of_earlier_lanes(scratch, sum);
  UNROLLED(i, 16) {
    (&COUNTER(run))[i] = sum;
    sum += counted[i];
  }
  team_sync();

  UNROLLED(i, ITEMS) {
    const u32 place = OWN_COUNTER(mine[i] >> shift & 15) + rank[i];
    items[SPREAD(place)] = mine[i];
  }
  team_sync();
}
