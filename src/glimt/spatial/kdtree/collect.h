// A query's result set: a count, a sorted list or a bounded max-heap, as KEEP says. `collect` offers it a group of
// points, by their squared distances and indices, and it takes those that precede `worst`.
#include "spatial/kdtree/neighbor.h"
#include "spatial/kdtree/tree.h"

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

FUNC Real least_of(const Real *squared) {
  Real least = squared[0];
  UNROLLED(i, GROUP) least = lesser_distance(least, squared[i]);
  return least;
}

#if KEEP == ONLY_COUNT
FUNC void collect(ResultSet *results, const Real *squared, GLOBAL const GroupIndices *indices) {
  UNROLLED(i, GROUP) results->size += squared[i] <= squared_of(results->worst);
}

#elif KEEP == IN_REGISTERS
// A GPU pays for its busiest lane, so merging the whole group is quicker than inserting the points that are near enough.
FUNC void collect(ResultSet *results, const Real *squared, GLOBAL const GroupIndices *indices) {
  const Real least = least_of(squared);
  if (least > squared_of(results->worst)) return;
  const GroupIndices group = *indices;
  Neighbor *list = results->list;
#if SLOTS == 1
  int index = LARGEST_INT;
  UNROLLED(i, GROUP) index = min(index, squared[i] == least ? group.at[i] : LARGEST_INT);
  Neighbor nearest = neighbor(least, index);
  put_in_order(list, &nearest);
#else
  Neighbor offered[GROUP];
  UNROLLED(i, GROUP) offered[i] = neighbor(squared[i], group.at[i]);
  sort_by_network(offered, GROUP);
  // These exchanges leave the nearest SLOTS in the list, rising and then falling, which a bitonic merge sorts.
  UNROLLED(i, GROUP) put_in_order(list + SLOTS - 1 - i, offered + i);
  UNROLLED(step, 5) UNROLLED(i, SLOTS) {
    const int gap = SLOTS / 2 >> step;
    if (gap && !(i & gap)) put_in_order(list + i, list + i + gap);
  }
#endif
  results->worst = list[SLOTS - 1];
}

#else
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

// The first of the group's points that are `near`.
FUNC Neighbor first_of(u32 near, const Real *squared, GLOBAL const GroupIndices *indices) {
  const int i = lowest_bit(near);
  Real chosen = squared[TEAM == 1 ? i : 0];
  if (TEAM > 1) UNROLLED(j, GROUP) chosen = i == j ? squared[j] : chosen;  // constant indices keep them in registers
  return neighbor(chosen, indices->at[i]);
}

FUNC void collect(ResultSet *results, const Real *squared, GLOBAL const GroupIndices *indices) {
  u32 near = 0;
  UNROLLED(i, GROUP) near |= (u32)(squared[i] <= squared_of(results->worst)) << i;
  if (near && results->size < results->k) {  // until it is full, its order does not matter
#if TEAM == 1
    for (; near && results->size < results->k; near &= near - 1) put(results, results->size++, first_of(near, squared, indices));
#else
    const GroupIndices group = *indices;
    UNROLLED(i, GROUP) if (near >> i & 1 && results->size < results->k) {
      put(results, results->size++, neighbor(squared[i], group.at[i]));
      near ^= 1 << i;
    }
#endif
    if (results->size < results->k) return;
    make_heap(results);
    results->worst = get(results, 0);
  }
  // Lanes take their own next point together, so a GPU loops as often as its busiest lane needs.
  for (; near; near &= near - 1) {
    const Neighbor found = first_of(near, squared, indices);
    if (!precedes(found, results->worst)) continue;
    sift_down(results, 0, results->k, found);
    results->worst = get(results, 0);
  }
}

// Sorts the heap, nearest first.
FUNC void finish(ResultSet *results) {
  if (results->size < results->k) make_heap(results);
  for (int last = results->size - 1; last > 0; last--) {
    const Neighbor moved = get(results, last);
    put(results, last, get(results, 0));
    sift_down(results, 0, last, moved);
  }
}
#endif
