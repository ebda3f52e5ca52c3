// What a search keeps of the points that it meets, as KEEP says. Only a neighbour that precedes
// `worst` is wanted, and may be given to `keep`. After `finish`, a heap has the nearest first.
#include "spatial/kdtree/neighbor.h"

#define ONLY_COUNT 0
#define IN_REGISTERS 1    // a sorted list of SLOTS
#define IN_TEAM_MEMORY 2  // a heap of up to SLOTS
#define IN_RESULT 3       // a heap of any size, in the query's part of the result

typedef struct {
  Neighbor worst;
  int size, k;
#if KEEP == IN_REGISTERS
  Neighbor list[SLOTS];
#elif KEEP == IN_TEAM_MEMORY
  IN_SHARED Neighbor *column;  // the lanes' heaps are interleaved, so that each has its own bank
#elif KEEP == IN_RESULT
  GLOBAL Real *squared;
  GLOBAL int *indices;
#endif
} Kept;

FUNC void start(Kept *kept, int k, Real limit) {
  kept->worst = neighbor(limit, LARGEST_INT);
  kept->size = 0;
  kept->k = k;
#if KEEP == IN_REGISTERS
  // Spare slots come first, and hold what nothing precedes. So the k-th nearest is always the last.
  UNROLLED(i, SLOTS) kept->list[i] = i < SLOTS - k ? neighbor(-1, 0) : kept->worst;
#endif
}

#if KEEP == IN_REGISTERS
FUNC void keep(Kept *kept, Neighbor found) {
  bool moves = 1;
  UNROLLED(j, SLOTS - 1) {
    const int i = SLOTS - 1 - j;
    const bool previous_moves = precedes(found, kept->list[i - 1]);
    kept->list[i] = previous_moves ? kept->list[i - 1] : moves ? found : kept->list[i];
    moves = previous_moves;
  }
  if (moves) kept->list[0] = found;
  kept->worst = kept->list[SLOTS - 1];
}

#elif KEEP != ONLY_COUNT
#if KEEP == IN_TEAM_MEMORY
FUNC Neighbor get(const Kept *kept, int i) { return kept->column[i * TEAM]; }
FUNC void put(Kept *kept, int i, Neighbor n) { kept->column[i * TEAM] = n; }
#else
FUNC Neighbor get(const Kept *kept, int i) { return neighbor(kept->squared[i], kept->indices[i]); }
FUNC void put(Kept *kept, int i, Neighbor n) { kept->squared[i] = squared_of(n), kept->indices[i] = index_of(n); }
#endif

// Puts `n` at or below `hole`, in a heap of `size` with the farthest on top.
FUNC void sink(Kept *kept, int hole, int size, Neighbor n) {
  for (int child; (child = 2 * hole + 1) < size; hole = child) {
    const Neighbor left = get(kept, child), right = get(kept, min(child + 1, size - 1));
    const bool goes_right = precedes(left, right);
    const Neighbor farther = goes_right ? right : left;
    if (!precedes(n, farther)) break;
    put(kept, hole, farther);
    child += goes_right;
  }
  put(kept, hole, n);
}

FUNC void make_heap(Kept *kept) {
  for (int i = kept->size / 2 - 1; i >= 0; i--) sink(kept, i, kept->size, get(kept, i));
}

FUNC void keep(Kept *kept, Neighbor found) {
  if (kept->size == kept->k) {
    sink(kept, 0, kept->size, found);
  } else {
    put(kept, kept->size++, found);
    if (kept->size < kept->k) return;  // until it is full, its order does not matter
    make_heap(kept);
  }
  kept->worst = get(kept, 0);
}

FUNC void finish(Kept *kept) {
  if (kept->size < kept->k) make_heap(kept);
  for (int last = kept->size - 1; last > 0; last--) {
    const Neighbor moved = get(kept, last);
    put(kept, last, get(kept, 0));
    sink(kept, 0, last, moved);
  }
}
#endif
