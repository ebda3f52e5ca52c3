// Which child each point of a lane goes to, while a level is built. A lane takes RUN consecutive places of a
// sorted list. On a GPU those are one group of 8, so they lie within one node; the lists are padded to whole groups.
#define RUN (TILE / TEAM)

#if TEAM > 1
typedef struct __attribute__((aligned(16))) { int at[RUN]; } LaneIndices;

// Bit i says whether the run's point i goes to the right child.
FUNC int sides_of(LaneIndices run, int length, GLOBAL const u8 *sides) {
  int goes_right = 0;
  UNROLLED(i, RUN) goes_right |= (i < length ? sides[run.at[i]] : 0) << i;
  return goes_right;
}

FUNC int bits_set(int byte) {
  int count = 0;
  UNROLLED(i, RUN) count += byte >> i & 1;
  return count;
}
#endif
