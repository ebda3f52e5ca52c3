// Seeded draws for RANSAC. A draw is a hash of its number and the seed, so it does not depend on which lane
// makes it, or when. With n points a sample, hypothesis h uses the numbers n * h to n * h + n - 1.
// Draws may repeat: a solver must reject such a sample, as it does any other degenerate one.

FUNC u32 mixed(u32 v) {
  v = (v ^ v >> 16) * 0x7feb352du;
  v = (v ^ v >> 15) * 0x846ca68bu;
  return v ^ v >> 16;
}

// From 0 to count - 1. Mix a user's seed first, so that near seeds are unrelated.
FUNC int drawn_index(u32 seed, u32 number, int count) { return (int)((u64)mixed(mixed(number) + seed) * count >> 32); }
