// The third step of labelling on a GPU: makes each head's parent its root, so that no run is over two steps from it.
// Only the roots stay in `heads`, and `totals` gets their number in each block.
// A team takes one BLOCK of the words of frame TILE_Y.
#include "image/segment/labels/forest.h"

KERNEL(flatten_heads)(GLOBAL int *parents, GLOBAL u32 *restrict heads, GLOBAL int *restrict totals, int words) {
  SHARED int total[1];
  const Forest forest = {parents + (i64)TILE_Y * words * RUNS, words};
  heads += (i64)TILE_Y * words;
  if (LANE == 0) total[0] = 0;
  team_sync();

  FOR_TEAM(i, min(BLOCK, words - TILE_X * BLOCK)) {
    const int index = TILE_X * BLOCK + i;
    const u32 found = heads[index];
    u32 roots = 0;
    // Several heads climb together, so that their loads overlap.
    for (u32 rest = found; rest;) {
      int nodes[AT_ONCE], tops[AT_ONCE], climbing = 0;
      UNROLLED(k, AT_ONCE) {
        nodes[k] = tops[k] = index * RUNS + lowest_bit(rest | 1u << 31);
        climbing |= (rest != 0) << k;
        rest &= rest - 1;
      }
      while (climbing) {
        int above[AT_ONCE];
        UNROLLED(k, AT_ONCE) above[k] = climbing >> k & 1 ? parent_of(forest, tops[k]) : tops[k];
        UNROLLED(k, AT_ONCE) {
          if (above[k] == tops[k]) {
            if (climbing >> k & 1 && tops[k] == nodes[k]) roots |= 1u << (u32)nodes[k] % RUNS;
            climbing &= ~(1 << k);
          } else if (tops[k] != nodes[k]) {
            lower_parent(forest, nodes[k], above[k]);
          }
          tops[k] = above[k];
        }
      }
    }
    if (roots != found) heads[index] = roots;
    if (roots) shared_add(total, count_bits(roots));
  }
  team_sync();
  if (LANE == 0) totals[(i64)TILE_Y * TILES_X + TILE_X] = total[0];
}
