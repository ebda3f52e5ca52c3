// The last step of an upper level: moves the points to their children, keeping their order, and counts them into
// the children's histograms, if there are any. With no `indices`, a point's index is its place.
// A team takes TILE places of one node, GROUP for each lane.
#include "spatial/kdtree/cuts.h"

KERNEL(partition_points)(GLOBAL const KEY *restrict keys, GLOBAL const int *restrict indices,
                         GLOBAL const Pivot *restrict splitters, GLOBAL const Cut *restrict cuts,
                         GLOBAL const int *restrict lefts, GLOBAL KEY *restrict moved_keys, GLOBAL int *restrict moved_indices,
                         GLOBAL int *restrict histograms, int count, int stride, int first_node, int bits) {
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  SHARED u16 order[TILE];  // the tile's places, those that go left first
  SHARED Pivot child_splitters[2 * BINS];
  SHARED int bins[2 * BINS], in_earlier_tiles;
  const int tile = TILE_X * TILE, length = min(TILE, count - tile), start = tile >> bits << bits;
  const int node = first_node + (tile >> bits), going_left = lefts[TILE_X];
  const Cut cut = cuts[node];
  const int left_axis = cuts[max(2 * node, 1)].axis, right_axis = cuts[2 * node + 1].axis;
  if (histograms) IN_FLIGHT FOR_TEAM(b, 2 * BINS) {
    GLOBAL const Pivot *splitter = splitters + (b < BINS ? left_axis : right_axis) * BINS + b % BINS;
    child_splitters[b] = pivot_at(splitter->key, splitter->tied_from);
  }
  keys += tile;
  GLOBAL const GroupKeys *groups = (GLOBAL const GroupKeys *)(keys + (i64)(node ? cut.axis : 0) * stride);
  FOR_TEAM(b, 2 * BINS) bins[b] = 0;
  if (LANE == 0) in_earlier_tiles = 0;
  int earlier = 0;
  for (int t = start / TILE + LANE; t < TILE_X; t += TEAM) earlier += lefts[t];

  const int mine = LANE * GROUP;
  const GroupKeys group = groups[mine < length ? LANE : 0];
  int sides = 0;
  UNROLLED(i, GROUP) sides |= goes_right(group.at[i], tile + mine + i, pivot_at(cut.median, cut.tied_from)) << i;
  const int rights_before = sum_of_earlier_lanes(scratch, count_bits(sides));
  int left = mine - rights_before, right = going_left + rights_before;
  UNROLLED(i, GROUP) if (mine + i < length) {
    const int side = sides >> i & 1;
    order[side ? right : left] = mine + i;
    right += side, left += 1 - side;
  }
  shared_add(&in_earlier_tiles, earlier);
  team_sync();

  const int first_left = start + in_earlier_tiles;
  const int first_right = tile - in_earlier_tiles + (1 << (bits - 1)) - going_left;
  const int moving = node ? length : going_left;
  for (int first = LANE; first < moving; first += ABREAST * TEAM) {
    Bits point[ABREAST][DIM];
    int index[ABREAST];
    UNROLLED(a, ABREAST) {  // all the loads are in flight together
      const int from = order[min(first + a * TEAM, moving - 1)];
      UNROLLED(axis, DIM) point[a][axis] = keys[(i64)axis * stride + from];
      index[a] = indices ? indices[tile + from] : tile + from;
    }
    UNROLLED(a, ABREAST) if (first + a * TEAM < moving) {
      const int i = first + a * TEAM, to = (i >= going_left ? first_right : first_left) + i;
      UNROLLED(axis, DIM) moved_keys[(i64)axis * stride + to] = point[a][axis];
      moved_indices[to] = index[a];
    }
    if (!histograms) continue;
    int bin[ABREAST];
    UNROLLED(a, ABREAST) {  // the searches overlap too
      const int is_right = min(first + a * TEAM, moving - 1) >= going_left, child_axis = is_right ? right_axis : left_axis;
      Bits along = 0;
      UNROLLED(axis, DIM) along = axis == child_axis ? point[a][axis] : along;
      bin[a] = is_right * BINS + bin_of(child_splitters + is_right * BINS, along, index[a]);
    }
    UNROLLED(a, ABREAST) if (first + a * TEAM < moving) shared_add(bins + bin[a], 1);
  }
  team_sync();

  if (histograms) FOR_TEAM(b, 2 * BINS) if (bins[b]) global_add(histograms + 2 * (tile >> bits) * BINS + b, bins[b]);
}
