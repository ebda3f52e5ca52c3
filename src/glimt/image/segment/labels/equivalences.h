// The union-find of a frame's provisional labels, on the CPU. They are given out in scan order and a set's root is its
// least, so roots are in the order of their components' first pixels. Label 0 stands for the seeds.
// Each tile, of TILE_ROWS whole rows, has its own range of segments and of provisional labels.
#include "image/segment/labels/segments.h"

FUNC int *forest_of(int *forests, int frame, int height, int columns) { return forests + frame * ((i64)height * columns * RUNS + 1); }
FUNC int first_segment(int tile, int columns) { return tile * TILE_ROWS * columns * RUNS; }
FUNC int first_label(int tile, int columns) { return first_segment(tile, columns) + 1; }

// For each tile, where its segments and its provisional labels end.
typedef struct { int segments, labels; } Ends;

FUNC void unite(int *forest, int a, int b) {
  a = forest[a], b = forest[b];
  if (a == b) return;
  while (forest[a] != a) a = forest[a] = forest[forest[a]];
  while (forest[b] != b) b = forest[b] = forest[forest[b]];
  forest[max(a, b)] = min(a, b);
}

// The columns that come after one of the `marks` with none of the `starts` in between, found by one addition's carries.
FUNC Word after_marks(Word marks, Word starts) {
  const Word goes_on = ~starts, next = marks << 1 & goes_on;
  return (((goes_on + next) ^ goes_on) | next) & goes_on;
}

// The first of the `marks` from each of the `starts` on.
FUNC Word first_marks(Word marks, Word starts) { return marks & ~after_marks(marks, starts); }

// A word of a pair of rows, and the row of it that faces the other pair.
typedef struct { Segments segments; Word row; } Side;

// One bit for each pair of segments that touch. `diagonal` has all bits set for 8-connectivity, and none for 4.
FUNC Word contacts_of(Side here, Side above, Word diagonal) {
  const Word corners = (here.row & above.row << 1) | (above.row & here.row << 1);
  return first_marks((here.row & above.row) | (corners & diagonal), here.segments.starts | above.segments.starts);
}

// Unites the segments at these contacts. Then, for 8-connectivity, those that touch at the corners of the words to the west.
FUNC void unite_with_above(int *forest, const int *labels, Word contacts, Side here, Side above, Word west, Word north_west, Word diagonal) {
  for (; contacts; contacts &= contacts - 1)
    unite(forest, labels[segment_at(here.segments, contacts)], labels[segment_at(above.segments, contacts)]);
  const Word only_here = here.row & ~above.row & diagonal, only_above = above.row & ~here.row & diagonal;
  if (only_here & (north_west & ~west) >> LAST_BIT) unite(forest, labels[here.segments.first], labels[above.segments.first - 1]);
  if (only_above & (west & ~north_west) >> LAST_BIT) unite(forest, labels[above.segments.first], labels[here.segments.first - 1]);
}
