// A squared distance and an index, ordered by the first and then by the second.
#include "spatial/real.h"

#if IS_DOUBLE
typedef struct { Real squared; int index; } Neighbor;
FUNC Neighbor neighbor(Real squared, int index) {
  const Neighbor made = {squared, index};
  return made;
}
FUNC Real squared_of(Neighbor n) { return n.squared; }
FUNC int index_of(Neighbor n) { return n.index; }
FUNC bool precedes(Neighbor a, Neighbor b) {
  return (a.squared < b.squared) | ((a.squared == b.squared) & (a.index < b.index));
}
#else
typedef i64 Neighbor;  // floats of one sign are ordered as their bits are
FUNC Neighbor neighbor(Real squared, int index) { return (i64)((u64)bits_of(squared) << 32 | (u32)index); }
FUNC Real squared_of(Neighbor n) { return real_of((u32)(n >> 32)); }
FUNC int index_of(Neighbor n) { return (int)n; }
FUNC bool precedes(Neighbor a, Neighbor b) { return a < b; }
#endif

FUNC void put_in_order(Neighbor *first, Neighbor *second) {
  const Neighbor a = *first, b = *second;
  const bool swaps = precedes(b, a);
  *first = swaps ? b : a, *second = swaps ? a : b;
}

// Batcher's odd-even merge sort of a constant `count`, a power of two up to 32. It unrolls into a network in registers.
FUNC void sort_by_network(Neighbor *list, int count) {
  UNROLLED(stage, 5) UNROLLED(step, 5) if (1 << stage < count && step <= stage) {
    const int gap = 1 << stage >> step;
    UNROLLED(i, count) if (!(i & gap) == !step && (i ^ (i + gap)) < 2 << stage) put_in_order(list + i, list + i + gap);
  }
}
