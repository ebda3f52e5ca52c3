// The first step of an upper level. A node's histogram tells which bin holds its median. The keys in that bin and
// their places are listed, in any order, from the node's first place on. All other points know their child already:
// lefts[tile] counts those that go left, and tile_bounds[tile] bounds both sides.
// A team takes TILE places of one node.
#include "spatial/kdtree/cuts.h"
#if TEAM == 1
#include "spatial/kdtree/candidates.cpu.h"
#else
#define measure_registers(bounds, left, listed, keys, along, stride, length, last_left, span) 0
#endif

KERNEL(list_candidates)(GLOBAL const KEY *restrict keys, GLOBAL const int *restrict histograms, GLOBAL Cut *cuts,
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

  // The candidates are the `span` keys after last_left.
  const Bits last_left = has_right ? cut->low + ((Bits)found[0] << cut->shift) - 1 : LAST_KEY - drops;
  const Bits span = has_right ? (Bits)1 << cut->shift : 0;
  if (has_right && tile == start && LANE == 0) cut->bin_start = last_left + 1, cut->rank = found[1];
  Bounds bounds = no_bounds();
  int left = 0, listed = 0;
  const int measured = measure_registers(&bounds, &left, &listed, keys + tile, along, stride, length, last_left, span);
  IN_FLIGHT for (int i = measured + LANE; i < length; i += TEAM) {
    const bool is_left = along[i] <= last_left, is_candidate = !is_left & (along[i] - last_left <= span);
    left += is_left, listed += is_candidate;
    UNROLLED(axis, DIM) widen(&bounds, axis, keys[(i64)axis * stride + tile + i], is_left, !is_left & !is_candidate);
  }
  shared_add(&total_left, left);
  shared_add(&total_listed, listed);
  int slot = sum_of_earlier_lanes(scratch, listed);
  if (LANE == 0) first_slot = total_listed ? global_add(&cut->candidates, total_listed) : 0;
  join_bounds(words, &bounds);

  if (LANE == 0) lefts[TILE_X] = total_left;
  FOR_TEAM(b, BOUNDS) tile_bounds[b * TILES_X + TILE_X] = joined_bound(words, b);
  slot += start + first_slot;
  if (listed) IN_FLIGHT FOR_TEAM(i, length) {
#if TEAM == 1
    if (i % KEYS == 0 && (i = skip_to_candidates(along, i, length, last_left, span)) == length) break;
#endif
    if (along[i] - last_left - 1 < span && along[i] > last_left) candidates[slot] = along[i], candidate_places[slot++] = tile + i;
  }
}
