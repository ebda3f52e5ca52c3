// A query's result set: a count, a sorted list or a bounded max-heap, as KEEP says. Only a neighbour that
// precedes `worst` may be given to `keep`. After `finish`, a heap has the nearest first.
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
} ResultSet;

FUNC void start(ResultSet *results, int k, Real limit) {
  results->worst = neighbor(limit, LARGEST_INT);
  results->size = 0;
  results->k = k;
#if KEEP == IN_REGISTERS
  // Unused slots come first and hold a distance of -1, which nothing displaces. So the k-th nearest is always last.
  UNROLLED(i, SLOTS) results->list[i] = i < SLOTS - k ? neighbor(-1, 0) : results->worst;
#endif
}

#if KEEP == IN_REGISTERS
FUNC void keep(ResultSet *results, Neighbor found) {
  bool moves = 1;
  UNROLLED(j, SLOTS - 1) {
    const int i = SLOTS - 1 - j;
    const bool previous_moves = precedes(found, results->list[i - 1]);
    results->list[i] = previous_moves ? results->list[i - 1] : moves ? found : results->list[i];
    moves = previous_moves;
  }
  if (moves) results->list[0] = found;
  results->worst = results->list[SLOTS - 1];
}

#elif KEEP != ONLY_COUNT
#if KEEP == IN_TEAM_MEMORY
FUNC Neighbor get(const ResultSet *results, int i) { return results->column[i * TEAM]; }
FUNC void put(ResultSet *results, int i, Neighbor n) { results->column[i * TEAM] = n; }
#else
FUNC Neighbor get(const ResultSet *results, int i) { return neighbor(results->squared[i], results->indices[i]); }
FUNC void put(ResultSet *results, int i, Neighbor n) { results->squared[i] = squared_of(n), results->indices[i] = index_of(n); }
#endif

// Puts `n` at or below `hole`, in a heap of `size` with the farthest on top.
FUNC void sift_down(ResultSet *results, int hole, int size, Neighbor n) {
  for (int child; (child = 2 * hole + 1) < size; hole = child) {
    const Neighbor left = get(results, child), right = get(results, min(child + 1, size - 1));
    const bool goes_right = precedes(left, right);
    const Neighbor farther = goes_right ? right : left;
    if (!precedes(n, farther)) break;
    put(results, hole, farther);
    child += goes_right;
  }
  put(results, hole, n);
}

FUNC void make_heap(ResultSet *results) {
  for (int i = results->size / 2 - 1; i >= 0; i--) sift_down(results, i, results->size, get(results, i));
}

FUNC void keep(ResultSet *results, Neighbor found) {
  if (results->size == results->k) {
    sift_down(results, 0, results->size, found);
  } else {
    put(results, results->size++, found);
    if (results->size < results->k) return;  // until it is full, its order does not matter
    make_heap(results);
  }
  results->worst = get(results, 0);
}

FUNC void finish(ResultSet *results) {
  if (results->size < results->k) make_heap(results);
  for (int last = results->size - 1; last > 0; last--) {
    const Neighbor moved = get(results, last);
    put(results, last, get(results, 0));
    sift_down(results, 0, last, moved);
  }
}
#endif
