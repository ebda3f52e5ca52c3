// The second step of labelling on a GPU: unites the runs that touch across the top and the left edge of each tile.
// A team takes one tile of frame TILE_Z. Every union is a chain of slow loads, so SHARES lanes divide the
// contacts of each word on the top edge.
#include "image/segment/labels/contacts.h"
#include "image/segment/labels/forest.h"

#define TOP_TASKS (TILE_COLUMNS * SHARES)
#define SHARE_BITS (WORD_BITS / SHARES)

// Starting from the parents leaves every run but the heads as it is.
FUNC void unite_heads(Forest forest, int a, int b) {
  a = parent_of(forest, a), b = parent_of(forest, b);
  if (a != b) unite(forest, a, b);
}

KERNEL(unite_tiles)(GLOBAL const WORD *restrict bits, GLOBAL int *parents, int height, int columns, int connectivity) {
  const int words = columns * height;
  const Forest forest = {parents + (i64)TILE_Z * words * RUNS, words};
  const Word diagonal = connectivity == 8 ? ~(Word)0 : 0;
  bits += (i64)TILE_Z * words;

  FOR_TEAM(task, TOP_TASKS + TILE_ROWS - 1) {
    const bool is_top = task < TOP_TASKS;
    const int across = is_top ? task / SHARES : 0, share = is_top ? task % SHARES : 0;
    const int column = TILE_X * TILE_COLUMNS + across, y = TILE_Y * TILE_ROWS + (is_top ? 0 : task - TOP_TASKS + 1);
    if (column >= columns || y >= height) continue;
    const int index = y * columns + column;
    const Word word = bits[index], above = y ? bits[index - columns] : 0;
    const Word left = column ? bits[index - 1] : 0, above_left = column && y ? bits[index - columns - 1] : 0;

    Word contacts = is_top ? contacts_of(word, above, diagonal) : 0;
    contacts &= ~(Word)0 >> (WORD_BITS - SHARE_BITS) << share * SHARE_BITS;
    Pair pair = {-1, -1};
    if (share == 0) pair = pair_on_seam(left, word, above_left, above, index * RUNS, RUNS, columns * RUNS, diagonal);
    // Two pixels side by side within a tile are united already, and so is a contact that goes on from the left.
    if (across && (word & left >> LAST_BIT)) {
      pair.a = -1;
      contacts &= ~(above_left >> LAST_BIT);
    }
    // One loop for both kinds, so that the lanes wait for their loads together.
    while (pair.a >= 0 || contacts) {
      if (pair.a < 0) {
        const int bit = lowest_bit(contacts);
        pair.a = index * RUNS + rank_at(word, bit), pair.b = (index - columns) * RUNS + rank_at(above, bit);
        contacts &= contacts - 1;
      }
      unite_heads(forest, pair.a, pair.b);
      pair.a = -1;
    }
  }
}
