// Finds bins.h's splitters: ranks SAMPLES of the points along each axis, by counting those that go before each one.
// A team ranks TEAM_X samples along axis TILE_Y, and its rows of lanes share the counting.
#include "spatial/kdtree/cuts.h"

// One place in each equal part of the points. Steps of the golden ratio keep clear of any period in them.
FUNC int place_of(int sample, int count) {
  return (int)(((i64)sample << 16 | (u32)sample * 0x9e3779b9u >> 16) * count / ((i64)SAMPLES << 16));
}

KERNEL(sample_splitters)(GLOBAL const KEY *restrict keys, GLOBAL Pivot *restrict splitters, int count, int stride) {
  SHARED Bits samples[SAMPLES];
  SHARED int ranks[TEAM_X];
  IN_FLIGHT FOR_TEAM(s, SAMPLES) samples[s] = keys[(i64)TILE_Y * stride + place_of(s, count)];
  FOR_TEAM(j, TEAM_X) ranks[j] = 0;
  team_sync();

  const int mine = TILE_X * TEAM_X + LANE_X, share = SAMPLES / TEAM_Y;
  const Pivot own = pivot_at(samples[mine], mine);
  int before = 0;
  IN_FLIGHT for (int s = 0; s < share; s++) before += !goes_right(samples[LANE_Y * share + s], LANE_Y * share + s, own);
  shared_add(ranks + LANE_X, before);
  team_sync();

  const int rank = ranks[LANE_X], step = SAMPLES / BINS;
  if (LANE_Y == 0 && rank && rank % step == 0)
    splitters[TILE_Y * BINS + splitter_of(rank / step)] = pivot_at(own.key, place_of(mine, count));
}
