// A descriptor's histogram, while the votes come in. A pixel votes for two directions in each of 2 x 2 cells.
//
// Votes also fall one cell outside on each side. Those cells are never read, so neighbouring rows can
// share one: cell (row, column), each from 0 to 5, is row * 5 + column.
#include "features/sift/gradient.h"
#include "primitives/maths/quads.h"

#define CORNER(c) ((c) / 2 * 5 + (c) % 2)  // from the first of a pixel's cells to another
#define SLOT(cell, direction) (((cell) * 8 + (direction)) * COPIES)

FUNC int cell_of(int element_index) { return (element_index / 32 + 1) * 5 + element_index / 8 % 4 + 1; }

#if VECTOR == 1
// Each bin has COPIES, so that neighbouring lanes do not collide.
#define CELLS 31

FUNC void clear_bins(IN_SHARED int *votes) { clear_votes(votes + SLOT(6, 0), SLOT(19, 0)); }  // cells (1, 1) to (4, 4)

// amounts[2 * c + d] is for corner c, and the direction d further on.
FUNC void add_votes(IN_SHARED int *votes, int cell, int direction, Ints *amounts) {
  UNROLLED(c, 4) UNROLLED(d, 2) shared_add(votes + LANE % COPIES + SLOT(cell, (direction + d) & 7) + SLOT(CORNER(c), 0), amounts[2 * c + d]);
}

FUNC int votes_for(IN_SHARED const int *votes, int element_index) {
  int sum = 0;  // each lane starts at another copy, to spread over the banks
  UNROLLED(c, COPIES) sum += votes[SLOT(cell_of(element_index), element_index % 8) + (c + LANE * COPIES / 32) % COPIES];
  return sum;
}
#else
// A pixel's eight amounts stay together, under its first cell and direction, so that vectors can add them. COPIES is 8.
#define CELLS 25

FUNC void clear_bins(int *votes) { clear_votes(votes, SLOT(CELLS, 0)); }

FUNC void add_votes(int *votes, Ints cell, Ints direction, Ints *amounts) {
  int slots[VECTOR];
  store_ints(slots, SLOT(cell, direction & 7));
  __asm__("" : "+m"(slots));  // loads are cheaper than taking the vector apart
  UNROLLED(half, 2) transpose_quads(amounts + 4 * half);
  UNROLLED(k, VECTOR) {
    typedef VECTOR_OF(int, 8) Eight;
    *(Eight *)(votes + slots[k]) += __builtin_shufflevector(quad_of(amounts, k), quad_of(amounts + 4, k), 0, 1, 2, 3, 4, 5, 6, 7);
  }
}

FUNC int votes_for(const int *votes, int element_index) {
  int sum = 0;
  UNROLLED(c, 4) UNROLLED(d, 2) sum += votes[SLOT(cell_of(element_index) - CORNER(c), (element_index - d) & 7) + 2 * c + d];
  return sum;
}
#endif
