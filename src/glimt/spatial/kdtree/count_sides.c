// For nodes larger than a tile: rights[axis][tile] is how many of the tile's points in that axis's list
// go to a right child. On a GPU each lane's run of sides is also saved as bits, since gathering them is
// most of the cost. The list of the node's own axis is split already.
// A team takes TILE places of one list, and a lane a run of them.
#include "spatial/kdtree/sides.h"

KERNEL(count_sides)(GLOBAL const int *restrict lists, GLOBAL const u8 *restrict sides,
                    GLOBAL const u8 *restrict axes, GLOBAL int *restrict rights,
                    GLOBAL u8 *restrict run_sides, int count, int stride, int level, int bits) {
  SHARED int total;
  if (axes[(1 << level) + (TILE_X * TILE >> bits)] == TILE_Y) return;
  if (LANE == 0) total = 0;
  team_sync();

  const int first = TILE_X * TILE + LANE * RUN, length = min(RUN, count - first);
  lists += (i64)TILE_Y * stride;
  int mine = 0;
#if TEAM == 1
  for (int i = 0; i < length; i++) mine += sides[lists[first + i]];
#else
  if (length > 0) {
    const int goes_right = sides_of(*(GLOBAL const LaneIndices *)(lists + first), length, sides);
    run_sides[((i64)TILE_Y * stride + first) / RUN] = goes_right;
    mine = bits_set(goes_right);
  }
#endif
  shared_add(&total, mine);
  team_sync();

  if (LANE == 0) rights[TILE_Y * TILES_X + TILE_X] = total;
}
