// Stream compaction by an exclusive prefix sum: gives each of a list's items a range of output slots, in
// order, with no waiting between teams.
// An earlier kernel leaves the slots needed by each block of BLOCK items in `block_totals`.
// A lane takes ITEMS_PER_LANE consecutive items of a block.
#define ITEMS_PER_LANE (BLOCK / TEAM)
#define SCAN_GROUP (TEAM < 16 ? TEAM : 16)
#define SCAN_SCRATCH (TEAM + TEAM / SCAN_GROUP + 1)

// The first slot of this lane, whose items need `needed` in all. Every lane must call it, once a kernel.
FUNC int first_slot(IN_SHARED int *scratch, GLOBAL const int *block_totals, int block, int needed) {
  IN_SHARED int *lanes = scratch, *groups = scratch + TEAM, *earlier_blocks = groups + TEAM / SCAN_GROUP;
  int earlier = 0;
  FOR_TEAM(b, block) earlier += block_totals[b];
  lanes[LANE] = needed;
  FOR_TEAM(g, TEAM / SCAN_GROUP + 1) groups[g] = 0;
  team_sync();

  const int group = LANE / SCAN_GROUP;
  int slot = 0;
  for (int lane = group * SCAN_GROUP; lane < LANE; lane++) slot += lanes[lane];
  if (LANE % SCAN_GROUP == SCAN_GROUP - 1) groups[group] = slot + needed;
  if (earlier) shared_add(earlier_blocks, earlier);
  team_sync();

  for (int g = 0; g < group; g++) slot += groups[g];
  return *earlier_blocks + slot;
}
