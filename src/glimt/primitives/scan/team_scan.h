// An exclusive prefix sum over a team's lanes, in the type Sum, which the including file defines.
#define LANE_GROUP (TEAM < 16 ? TEAM : 16)
#define TEAM_SCAN_SCRATCH (TEAM + TEAM / LANE_GROUP)

// The sum of `mine` over the earlier lanes. Every lane must call it, and a barrier must lie between
// two calls that share a scratch array.
FUNC Sum sum_of_earlier_lanes(IN_SHARED Sum *scratch, Sum mine) {
#if TEAM == 1
  return 0;
#else
  const int group = LANE / LANE_GROUP, place = LANE % LANE_GROUP;
  scratch[LANE] = mine;
  team_sync();
  Sum earlier = 0;
  UNROLLED(i, LANE_GROUP - 1) earlier += i < place ? scratch[group * LANE_GROUP + i] : 0;
  if (place == LANE_GROUP - 1) scratch[TEAM + group] = earlier + mine;
  team_sync();
  UNROLLED(g, TEAM / LANE_GROUP - 1) earlier += g < group ? scratch[TEAM + g] : 0;
  return earlier;
#endif
}
