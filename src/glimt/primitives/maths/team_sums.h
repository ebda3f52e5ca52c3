// A deterministic reduction: floating-point sums over a team that round the same way on every device.
//
// Item i adds to strand i % STRANDS of each sum, and the strands are then added in a fixed order, so neither
// the team's size nor WIDTH matters. The kernel defines STRANDS, a multiple of 16, and uses them so:
//
//   SHARED REAL strands[STRAND_SCRATCH(SUMS)], totals[SUMS];
//   FOR_STRANDS(strand) {
//     Real sums[SUMS];
//     clear_sums(sums, SUMS);
//     for (int i = strand; i < count; i += STRANDS) ...  // adds items i to i + WIDTH - 1
//     store_strand(strands, strand, sums, SUMS);
//   }
//   add_strands(totals, strands, SUMS);
#include "primitives/maths/real.h"

#define STRAND_PITCH (STRANDS + 1)  // odd, so that lanes with different sums use different memory banks
#define STRAND_SCRATCH(count) ((count) * STRAND_PITCH)
#define FOR_STRANDS(strand) for (int strand = LANE * WIDTH; strand < STRANDS; strand += TEAM * WIDTH)

FUNC void clear_sums(Real *sums, int count) { UNROLLED(k, count) sums[k] = real(0); }

FUNC void store_strand(IN_SHARED REAL *strands, int strand, const Real *sums, int count) {
  UNROLLED(k, count) store_reals(strands + k * STRAND_PITCH + strand, sums[k]);
}

// Every lane must call it. The first barrier completes the strands, and the second the totals.
FUNC void add_strands(IN_SHARED REAL *totals, IN_SHARED const REAL *strands, int count) {
  team_sync();
  FOR_TEAM(k, count) {
    REAL quarters[4] = {0, 0, 0, 0};  // four chains, which a processor can overlap
    for (int strand = 0; strand < STRANDS; strand += 4) UNROLLED(j, 4) quarters[j] += strands[k * STRAND_PITCH + strand + j];
    totals[k] = (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
  }
  team_sync();
}
