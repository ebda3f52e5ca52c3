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
