// Which runs touch. `diagonal` has all bits set for 8-connectivity, and none for 4.
#include "image/segment/labels/runs.h"

// One bit for each pair of runs that touch between a word and the one above it. In both words, the run
// is the last that starts at or before that bit.
FUNC Word contacts_of(Word word, Word above, Word diagonal) {
  const Word only_here = word & ~above, only_above = above & ~word;
  const Word corners = (only_here & only_above << 1) | (only_above & only_here << 1);
  return starts_of(word & above) | (corners & diagonal);
}

// Two runs to unite, or none if `a` is negative.
typedef struct { int a, b; } Pair;

// The 2x2 pixels on the seam between a word and the one to its left need at most one more link.
// Words that lie outside are given as 0. The word's first run is `node`, and the first runs of the words
// to its left and above it are `across` and `down` less.
FUNC Pair pair_on_seam(Word left, Word word, Word above_left, Word above, int node, int across, int down, Word diagonal) {
  const bool west = left >> LAST_BIT, here = word & 1, north_west = above_left >> LAST_BIT, north = above & 1;
  Pair pair = {-1, -1};
  if (here && west) {
    // When all four are set, the row above already joins the two.
    if (!(north && north_west)) pair.a = node, pair.b = node - across + count_runs(left) - 1;
  } else if (diagonal && here && north_west && !north) {
    pair.a = node, pair.b = node - down - across + count_runs(above_left) - 1;
  } else if (diagonal && west && north && !north_west) {
    pair.a = node - down, pair.b = node - across + count_runs(left) - 1;
  }
  return pair;
}
