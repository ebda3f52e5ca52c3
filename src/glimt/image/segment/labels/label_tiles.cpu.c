// The first step of labelling on the CPU: gives every segment a provisional label, and unites those that touch within
// a tile. A team takes tile TILE_X of frame TILE_Y.
//
// Bit operations sort a word's segments into those that inherit a label from above and those that need a new one,
// so that neither loop has a branch. Only a segment's further contacts need a union.
#include "image/segment/labels/equivalences.h"
#include "image/segment/labels/sources.h"

// For the segments with these `starts`, a bit in the last column before the next, if they have none of the `marks`.
FUNC Word unmarked(Word marks, Word starts) {
  const Word ends = (starts & (starts - 1)) >> 1 | (Word)(starts != 0) << LAST_BIT;
  return ends & ~(marks | after_marks(marks, starts));
}

// Gives the next free label.
FUNC int give_new_labels(int *forest, int *labels, Segments segments, Word chosen, int next) {
  for (; chosen; chosen &= chosen - 1, next++) labels[segment_at(segments, chosen)] = forest[next] = next;
  return next;
}

KERNEL(label_tiles)(GLOBAL const u8 *restrict src, GLOBAL WORD *restrict bits, GLOBAL int *restrict memory, GLOBAL int *restrict forests,
                    GLOBAL Ends *restrict ends, int width, int height, int columns, int connectivity) {
  const Frame frame = frame_of(memory, TILE_Y, height, columns);
  int *forest = forest_of(forests, TILE_Y, height, columns), *labels = frame.labels;
  const int first_row = TILE_X * TILE_ROWS, end_row = min(first_row + TILE_ROWS, height);
  const Word diagonal = connectivity == 8 ? ~(Word)0 : 0;
  Ends next = {first_segment(TILE_X, columns), first_label(TILE_X, columns)};
  global_exchange(forest, 0);  // by every tile, since any may be the first

  for (int y = first_row; y < end_row; y += 2) {
    const Word *tops = bits + ((i64)TILE_Y * height + y) * columns;
    Segments *words = frame.words + y / 2 * columns;
    for (int row = y; row < min(y + 2, height); row++)
      for (int column = 0; column < columns; column++) read_word(src, bits, TILE_Y, column, row, width, height, columns);
#define BOTTOM(column) (y + 1 < height ? tops[columns + column] : 0)
#define ABOVE(column) (y > first_row ? (Side){words[column - columns], tops[column - columns]} : (Side){0})

    for (int column = 0; column < columns; column++) {
      const Word top = tops[column], bottom = BOTTOM(column), either = top | bottom;
      const Word goes_on = (top & top << 1) | (bottom & bottom << 1) | (either << 1 & diagonal);
      const Side here = {{either & ~goes_on, next.segments}, top}, above = ABOVE(column);
      const Word starts = here.segments.starts;
      words[column] = here.segments;
      next.segments += count_bits(starts);
      if (!top) continue;
      const Word contacts = contacts_of(here, above, diagonal);
      for (Word rest = first_marks(contacts, starts); rest; rest &= rest - 1)
        labels[segment_at(here.segments, rest)] = forest[labels[segment_at(above.segments, rest)]];
      next.labels = give_new_labels(forest, labels, here.segments, unmarked(contacts, starts) & ~unmarked(top, starts), next.labels);
    }

    // Segments with no pixel in the top row come later in scan order.
    Word west_top = 0, west_bottom = 0, north_west = 0;
    for (int column = 0; column < columns; column++) {
      const Word top = tops[column], bottom = BOTTOM(column);
      const Side here = {words[column], top}, above = ABOVE(column);
      const Word starts = here.segments.starts, contacts = contacts_of(here, above, diagonal);
      next.labels = give_new_labels(forest, labels, here.segments, unmarked(top, starts), next.labels);
      unite_with_above(forest, labels, contacts & after_marks(contacts, starts), here, above, west_top, north_west, diagonal);
      const Word reached = (top & west_top >> LAST_BIT) | (bottom & west_bottom >> LAST_BIT);
      if (reached | (starts & diagonal & (west_top | west_bottom) >> LAST_BIT))
        unite(forest, labels[here.segments.first], labels[here.segments.first - 1]);
      if (SOURCE == PACKED) {
        const Word *seeds = (const Word *)src + (tops - bits) + column;
        const Word held = (top & seeds[0]) | (bottom ? bottom & seeds[columns] : 0);
        for (Word rest = first_marks(held, starts); rest; rest &= rest - 1) unite(forest, labels[segment_at(here.segments, rest)], 0);
      }
      west_top = top, west_bottom = bottom, north_west = above.row;
    }
  }
  ends[(i64)TILE_Y * TILES_X + TILE_X] = next;
}
