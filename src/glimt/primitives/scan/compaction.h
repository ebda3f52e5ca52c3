// Stream compaction by an exclusive prefix sum: gives each of a list's items a range of output slots, in
// order, with no waiting between teams.
// An earlier kernel leaves the slots needed by each block of BLOCK items in `block_totals`.
// A lane takes ITEMS_PER_LANE consecutive items of a block.
typedef int Sum;
#include "primitives/scan/team_scan.h"

#define ITEMS_PER_LANE (BLOCK / TEAM)
#define SCAN_SCRATCH (TEAM_SCAN_SCRATCH + 1)

// The first slot of this lane, whose items need `needed` in all. Every lane must call it, once a kernel.
FUNC int first_slot(IN_SHARED int *scratch, GLOBAL const int *block_totals, int block, int needed) {
  IN_SHARED int *in_earlier_blocks = scratch + TEAM_SCAN_SCRATCH;
  int earlier = 0;
  FOR_TEAM(b, block) earlier += block_totals[b];
  if (LANE == 0) *in_earlier_blocks = 0;
  const int slot = sum_of_earlier_lanes(scratch, needed);  // its barrier orders that store
  if (earlier) shared_add(in_earlier_blocks, earlier);
  team_sync();
  return *in_earlier_blocks + slot;
}
