// While a tree is built its points are axis_keys.c's integer keys, keys[axis][place], and indices[place].
// The axes lie `stride` apart. Within each node the indices ascend, so places break ties as indices would.
#include "spatial/kdtree/tree.h"

#define LAST_KEY (~(Bits)0)  // that of an unusable point
#define ZERO_KEY (~(LAST_KEY >> 1))

FUNC Real value_of(Bits key) { return real_of(key & ZERO_KEY ? key ^ ZERO_KEY : ~key); }

// The extent of the keys from `low` to `high`, which is inside out if there are none.
FUNC Real lower_bound(Bits low, Bits high) { return low <= high ? value_of(low) : INFINITE; }
FUNC Real upper_bound(Bits low, Bits high) { return low <= high ? value_of(high) : -INFINITE; }

// The first among equals.
FUNC int widest_axis(const Real *low, const Real *high) {
  Real width = -1;
  int widest = 0;
  UNROLLED(axis, DIM) if (high[axis] - low[axis] > width) width = high[axis] - low[axis], widest = axis;
  return widest;
}
