// The last step of a level of the build: within each node of 2^bits places, moves every list's points to
// their child, keeping their order. A team takes TILE places of one list, and a lane a run of them.
typedef int Sum;
#include "primitives/scan/team_scan.h"
#include "spatial/kdtree/sides.h"

KERNEL(partition_lists)(GLOBAL const int *restrict lists, GLOBAL const u8 *restrict sides,
                        GLOBAL const u8 *restrict axes, GLOBAL const int *restrict rights,
                        GLOBAL const u8 *restrict run_sides, GLOBAL int *restrict moved, int count,
                        int stride, int level, int bits) {
  SHARED int in_earlier_tiles;  // of this node, the points that go right
  const int tile = TILE_X * TILE, length = min(TILE, count - tile);
  const int child = 1 << (bits - 1), node_start = tile >> bits << bits;
  const bool is_part = 2 * child > TILE;  // of one node; otherwise the tile holds whole ones
  lists += (i64)TILE_Y * stride;
  moved += (i64)TILE_Y * stride;
  axes += 1 << level;
  if (is_part && axes[tile >> bits] == TILE_Y) {
    FOR_TEAM(i, length) moved[tile + i] = lists[tile + i];
    return;
  }
  if (LANE == 0) in_earlier_tiles = 0;
  team_sync();

  int earlier = 0;
  for (int t = node_start / TILE + LANE; t < TILE_X; t += TEAM) earlier += rights[TILE_Y * TILES_X + t];
  if (earlier) shared_add(&in_earlier_tiles, earlier);

#if TEAM == 1
#define LOOK_AHEAD 48  // the sides of millions of points outgrow a core's cache, and each store waits for one
  for (int start = tile; start < tile + length; start += 2 * child) {
    const int end = min(start + 2 * child, tile + length);
    int right = (start >> bits << bits) + child + in_earlier_tiles, left = start - in_earlier_tiles;
    if (axes[start >> bits] == TILE_Y) {
      for (int place = start; place < end; place++) moved[place] = lists[place];
      continue;
    }
    for (int place = start; place < end; place++) {
      __builtin_prefetch(sides + lists[min(place + LOOK_AHEAD, count - 1)]);
      const int index = lists[place], side = sides[index];
      moved[left + ((right - left) & -side)] = index;  // a branch here would be mispredicted half the time
      right += side, left += 1 - side;
    }
  }
#else
  SHARED Sum scratch[TEAM_SCAN_SCRATCH];
  SHARED int staged[TILE], lefts;
  const int first = LANE * RUN, run_length = length - first, place = tile + (run_length > 0 ? first : 0);
  const LaneIndices run = *(GLOBAL const LaneIndices *)(lists + place);
  int goes_right = 0;
  if (run_length > 0) {
    if (is_part) goes_right = run_sides[((i64)TILE_Y * stride + place) / RUN];
    else if (axes[place >> bits] != TILE_Y) goes_right = sides_of(run, run_length, sides);
    else if (place & child) goes_right = (1 << min(run_length, RUN)) - 1;
  }
  earlier = sum_of_earlier_lanes(scratch, bits_set(goes_right));
  if (LANE == TEAM - 1) lefts = length - earlier - bits_set(goes_right);

  // Staged in team memory, the points leave side by side. Whole nodes are staged as they will lie:
  // each earlier one is full, and has sent half of its points right. Part of a node is staged from
  // both ends.
  const int start = first >> bits << bits, step = is_part ? -1 : 1;
  earlier -= start / 2;
  int left = first - earlier, right = is_part ? TILE - 1 - earlier : start + child + earlier;
  UNROLLED(i, RUN) if (i < run_length) {
    const int side = goes_right >> i & 1;
    staged[side ? right : left] = run.at[i];
    right += side * step, left += 1 - side;
  }
  team_sync();

  UNROLLED(j, RUN) {
    const int i = j * TEAM + LANE, past = is_part ? i - lefts : -1;
    const int to = past < 0 ? tile + i - in_earlier_tiles : node_start + child + in_earlier_tiles + past;
    if (i < length) moved[to] = staged[past < 0 ? i : TILE - 1 - past];
  }
#endif
}
