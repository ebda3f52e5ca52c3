// The first step of an upper level. A node's histogram tells which bin holds its median. The keys in that bin and
// their places are listed, in any order, from the node's first place on. All other points know their child already:
// lefts[tile] counts those that go left, and tile_bounds[tile] bounds both sides.
// A team takes TILE places of one node.
#include "spatial/kdtree/cuts.h"
#if TEAM == 1
#include "spatial/kdtree/candidates.cpu.h"
#else
#include "spatial/kdtree/candidates.h"
#endif

KERNEL(list_candidates)(GLOBAL const KEY *restrict keys, GLOBAL const int *restrict indices,
                        GLOBAL const Pivot *restrict splitters, GLOBAL const int *restrict histograms, GLOBAL Cut *cuts,
                        GLOBAL KEY *restrict candidates, GLOBAL int *restrict candidate_places,
                        GLOBAL int *restrict lefts, GLOBAL KEY *restrict tile_bounds,
                        int count, int stride, int first_node, int bits, int drops) {
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  SHARED u32 words[2 * BOUNDS];
  SHARED int found[2], total_left, total_listed, first_slot;
  const int tile = TILE_X * TILE, length = min(TILE, count - tile), start = tile >> bits << bits;
  const int child = 1 << (bits - 1);
  const bool has_right = start + child < count;
  GLOBAL Cut *cut = cuts + first_node + (tile >> bits);
  GLOBAL const Bits *along = keys + (i64)(has_right ? cut->axis : 0) * stride + tile;
  clear_bounds(words);
  if (LANE == 0) total_left = total_listed = 0;
  LaneBins bins = {{0}};
  if (has_right) bins = ((GLOBAL const LaneBins *)(histograms + (tile >> bits) * BINS))[LANE];
  find_rank(found, scratch, &bins, child);

  // With no right child, all points go left, but for the unusable ones that it drops.
  const Pivot end = pivot_at(LAST_KEY - drops, LARGEST_INT);
  const Pivot low = has_right ? start_of_bin(splitters, cut, found[0]) : end;
  const Pivot high = has_right ? start_of_bin(splitters, cut, found[0] + 1) : end;
  if (has_right && tile == start && LANE == 0) cut->bin_low = low.key, cut->bin_high = high.key, cut->rank = found[1];
  const Share share = classify(keys + tile, along, has_right ? indices + tile : 0, stride, length, low, high);
  shared_add(&total_left, share.left);
  shared_add(&total_listed, share.listed);
  const int earlier = sum_of_earlier_lanes(scratch, share.listed);
  if (LANE == 0) first_slot = total_listed ? global_add(&cut->candidates, total_listed) : 0;
  join_bounds(words, &share.bounds);

  if (LANE == 0) lefts[TILE_X] = total_left;
  FOR_TEAM(b, BOUNDS) tile_bounds[b * TILES_X + TILE_X] = joined_bound(words, b);
  const int slot = start + first_slot + earlier;
  list_share(candidates + slot, candidate_places + slot, &share, along, tile, low, high);
}
