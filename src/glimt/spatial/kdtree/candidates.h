// list_candidates.c's loops on a GPU, where a lane takes GROUP places of the tile. candidates.cpu.h has the same functions.
typedef struct {
  Bounds bounds;
  int left, listed;
  u32 chosen;  // a bit for each of the lane's candidates
} Share;

// Points that do not go right of `low` go left, and those between the pivots are candidates. Ties need `indices`.
FUNC Share classify(GLOBAL const Bits *keys, GLOBAL const Bits *along, GLOBAL const int *indices, int stride, int length,
                    Pivot low, Pivot high) {
  const int present = length - LANE * GROUP, group = present > 0 ? LANE : 0;
  const GroupKeys own = ((GLOBAL const GroupKeys *)along)[group];
  GroupIndices rows = {{0}};
  if (indices) rows = ((GLOBAL const GroupIndices *)indices)[group];
  u32 lefts = 0, rights = 0, chosen = 0;
  UNROLLED(i, GROUP) {
    const bool is_left = !goes_right(own.at[i], rows.at[i], low), is_right = goes_right(own.at[i], rows.at[i], high);
    const u32 bit = (u32)(i < present) << i;
    lefts |= is_left ? bit : 0, rights |= is_right ? bit : 0, chosen |= is_left | is_right ? 0 : bit;
  }
  Share share = {no_bounds(), count_bits(lefts), count_bits(chosen), chosen};
  UNROLLED(axis, DIM) {
    const GroupKeys values = ((GLOBAL const GroupKeys *)(keys + (i64)axis * stride))[group];
    UNROLLED(i, GROUP) widen(&share.bounds, axis, values.at[i], lefts >> i & 1, rights >> i & 1);
  }
  return share;
}

FUNC void list_share(GLOBAL Bits *keys, GLOBAL int *places, const Share *share, GLOBAL const Bits *along, int tile,
                     Pivot low, Pivot high) {
  for (u32 chosen = share->chosen; chosen; chosen &= chosen - 1) {
    const int i = LANE * GROUP + lowest_bit(chosen);
    *keys++ = along[i], *places++ = tile + i;
  }
}
