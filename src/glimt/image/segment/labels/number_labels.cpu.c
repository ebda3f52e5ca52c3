// The second step of labelling on the CPU: unites the segments that touch across the tiles' edges, and then replaces
// each provisional label's parent by its component's number. A team takes frame TILE_X.
// `counts` gets the last number. If there are `areas`, with room for every possible run, those of the components are set to 0.
#include "image/segment/labels/equivalences.h"

KERNEL(number_labels)(GLOBAL const WORD *restrict bits, GLOBAL const int *restrict memory, GLOBAL int *restrict forests,
                      GLOBAL const Ends *restrict ends, GLOBAL int *restrict counts, GLOBAL int *restrict areas,
                      int height, int columns, int connectivity) {
  const Frame frame = frame_of(memory, TILE_X, height, columns);
  int *forest = forest_of(forests, TILE_X, height, columns);
  const int tiles = (height + TILE_ROWS - 1) / TILE_ROWS;
  const i64 earlier_words = (i64)TILE_X * height * columns;
  const Word diagonal = connectivity == 8 ? ~(Word)0 : 0;
  bits += earlier_words, ends += (i64)TILE_X * tiles;

  for (int y = TILE_ROWS; y < height; y += TILE_ROWS) {
    Word west = 0, north_west = 0;
    for (int column = 0; column < columns; column++) {
      const Side here = {frame.words[y / 2 * columns + column], bits[y * columns + column]};
      const Side above = {frame.words[(y / 2 - 1) * columns + column], bits[(y - 1) * columns + column]};
      unite_with_above(forest, frame.labels, contacts_of(here, above, diagonal), here, above, west, north_west, diagonal);
      west = here.row, north_west = above.row;
    }
  }

  // A parent comes before its children, so it has its number by then. A root is its own parent.
  int count = 0;
  for (int tile = 0; tile < tiles; tile++) {
    for (int label = first_label(tile, columns); label < ends[tile].labels; label++) {
      const int parent = forest[label];
      forest[label] = count += parent == label;
      forest[label] = forest[parent];
    }
  }
  counts[TILE_X] = count;
  if (areas) for (int i = 0; i < count; i++) areas[earlier_words * RUNS + i] = 0;
}
