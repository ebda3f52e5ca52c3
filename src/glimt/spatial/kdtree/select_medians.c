// The second step of an upper level: a radix selection (Alabi and others 2012) of a node's median among its
// candidates, which then join their tiles' counts and their children's boxes. Each child gets its axis.
// A team takes one node.
#include "spatial/kdtree/cuts.h"

typedef struct { GLOBAL const Bits *keys; GLOBAL const int *places; int count; } Candidates;
typedef struct { IN_SHARED int *bins, *found; IN_SHARED Sum *scratch; } Room;

// Of the values that lie from `low` to `low` + `range`, the one of this rank. `rank` becomes its rank among its
// equals. The values are the candidates' keys or, `by_place`, the places of those whose key is `key`.
FUNC Bits selected(Candidates candidates, Room room, bool by_place, Bits key, Bits low, Bits range, int *rank) {
  while (range) {
    const int shift = shift_for(range);
    FOR_TEAM(b, BINS) room.bins[b] = 0;
    team_sync();
    IN_FLIGHT FOR_TEAM(c, candidates.count) {
      const Bits value = by_place ? (Bits)candidates.places[c] : candidates.keys[c];
      const bool counts = value - low <= range && (!by_place || candidates.keys[c] == key);
      if (counts) shared_add(room.bins + ((value - low) >> shift), 1);
    }
    team_sync();
    const LaneBins bins = ((IN_SHARED const LaneBins *)room.bins)[LANE];
    find_rank(room.found, room.scratch, &bins, *rank);
    const Bits skipped = (Bits)room.found[0] << shift;
    low += skipped;
    range = min(range - skipped, ((Bits)1 << shift) - 1);
    *rank = room.found[1];
  }
  return low;
}

FUNC void start_child(GLOBAL Cut *cuts, GLOBAL Real *boxes, IN_SHARED const u32 *words, int child, int side) {
  Real low[DIM], high[DIM];
  UNROLLED(axis, DIM) {
    const Bits lowest = joined_bound(words, BOUND(side, axis, 0)), highest = ~joined_bound(words, BOUND(side, axis, 1));
    low[axis] = lower_bound(lowest, highest), high[axis] = upper_bound(lowest, highest);
    store_extent(boxes, child, axis, low[axis], high[axis]);
  }
  Cut cut = {0};
  cut.axis = widest_axis(low, high);
  cut.low = joined_bound(words, BOUND(side, cut.axis, 0));
  cut.shift = shift_for(~joined_bound(words, BOUND(side, cut.axis, 1)) - cut.low);
  cuts[child] = cut;
}

KERNEL(select_medians)(GLOBAL const KEY *restrict keys, GLOBAL const int *restrict indices,
                       GLOBAL int *restrict histograms, GLOBAL Cut *cuts,
                       GLOBAL const KEY *restrict candidate_keys, GLOBAL const int *restrict candidate_places,
                       GLOBAL int *restrict lefts, GLOBAL const KEY *restrict tile_bounds,
                       GLOBAL REAL *restrict boxes, GLOBAL int *restrict lowest, GLOBAL REAL *restrict splits,
                       int count, int stride, int first_node, int bits, int drops) {
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  SHARED u32 words[2 * BOUNDS];
  SHARED int bins[BINS], found[2];
  const int node = first_node + TILE_X, start = TILE_X << bits, end = min(start + (1 << bits), count);
  const bool has_right = start + (1 << (bits - 1)) < count;
  GLOBAL Cut *cut = cuts + node;
  const Candidates candidates = {candidate_keys + start, candidate_places + start, has_right ? cut->candidates : 0};
  const Room room = {bins, found, scratch};
  const Bits low = has_right ? cut->bin_low : LAST_KEY, high = has_right ? cut->bin_high : LAST_KEY;
  int rank = has_right ? cut->rank : 0;
  clear_bounds(words);
  Bounds bounds = no_bounds();
  const int tiles = (count + TILE - 1) / TILE;
  for (int t = start / TILE + LANE; t * TILE < end; t += TEAM)
    UNROLLED(b, BOUNDS) bounds.at[b] = min(bounds.at[b], tile_bounds[b * tiles + t]);
  team_sync();

  const Bits median = selected(candidates, room, 0, 0, low, high - low, &rank);
  const bool may_tie = rank || (has_right && median == low);  // equal keys may lie in earlier bins too
  const int tied_from = selected(candidates, room, 1, median, start, may_tie ? end - 1 - start : 0, &rank);
  // The first tiles' counts are gathered in the bins, or the atomics on a small node's few tiles would queue.
  lefts += start / TILE;
  FOR_TEAM(t, BINS) bins[t] = 0;
  team_sync();
  IN_FLIGHT FOR_TEAM(c, candidates.count) {
    const int place = candidates.places[c], t = (place - start) / TILE;
    const bool is_right = goes_right(candidates.keys[c], place, pivot_at(median, tied_from));
    UNROLLED(axis, DIM) widen(&bounds, axis, keys[(i64)axis * stride + place], !is_right, is_right);
    if (!is_right && t < BINS) shared_add(bins + t, 1);
    if (!is_right && t >= BINS) global_add(lefts + t, 1);
  }
  join_bounds(words, &bounds);
  FOR_TEAM(t, BINS) if (bins[t]) lefts[t] += bins[t];

  const int children = node ? 2 : 1;
  if (histograms) FOR_TEAM(b, children * BINS) histograms[2 * TILE_X * BINS + b] = 0;
  FOR_TEAM(side, children) start_child(cuts, boxes, words, node ? 2 * node + side : 1, side);
  if (LANE == 0) {
    cut->median = median;
    cut->tied_from = has_right || drops ? tied_from : LARGEST_INT;
    if (node) store_split(splits, node, cut->axis, has_right ? value_of(median) : INFINITE);
    if (node) lowest[node] = indices[start];
  }
}
