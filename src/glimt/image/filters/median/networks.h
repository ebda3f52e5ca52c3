// Batcher's odd-even merge and sort (1968), on packs of keys. All counts are constants, so that the loops unroll into
// a network in registers, and the compiler drops every minimum and maximum whose result is not used.
#include "primitives/pixels/packs.h"

// A GPU has no minimum of bytes. That of 16-bit halves gets each half's high byte right, whatever the low byte holds.
#if BITS == 32
#define lesser min
#define greater max
#elif BITS == 16 || VECTOR == 1
#define lesser min_halves
#define greater max_halves
#else
#define lesser min_bytes
#define greater max_bytes
#endif

FUNC void exchange_at(Ints *keys, int first, int second, int gap) {
  UNROLLED(i, first + second - gap) if ((i - first) & gap) {
    const Ints low = lesser(keys[i], keys[i + gap]);
    // With 512 bits, Intel's cores have one port for minima and maxima, and two for logic.
    keys[i + gap] = VECTOR == 16 ? keys[i] ^ keys[i + gap] ^ low : greater(keys[i], keys[i + gap]);
    keys[i] = low;
  }
}

// Merges the sorted keys[0..first) with the sorted `second` keys after them. Each run has at most 64. This and `sort`
// are written out, since NVRTC moves an array to memory if one unrolled loop sets the length of another.
FUNC void merge(Ints *keys, int first, int second) {
  exchange_at(keys, first, second, 64);
  exchange_at(keys, first, second, 32);
  exchange_at(keys, first, second, 16);
  exchange_at(keys, first, second, 8);
  exchange_at(keys, first, second, 4);
  exchange_at(keys, first, second, 2);
  exchange_at(keys, first, second, 1);
}

#define least_of_three(a, b, c) lesser(lesser(a, b), c)
#define greatest_of_three(a, b, c) greater(greater(a, b), c)

// A GPU may take a minimum of three at once, and has more units that add. Carries between packed keys cancel.
#if VECTOR == 1
FUNC int middle_of_three(int a, int b, int c) { return (u32)a + b + c - least_of_three(a, b, c) - greatest_of_three(a, b, c); }
#endif

// For up to 9 keys.
FUNC void sort(Ints *keys, int count) {
#if VECTOR == 1
  if (count == 3) {
    const int a = keys[0], b = keys[1], c = keys[2];
    keys[0] = least_of_three(a, b, c), keys[1] = middle_of_three(a, b, c), keys[2] = greatest_of_three(a, b, c);
    return;
  }
#endif
  UNROLLED(pair, count / 2) merge(keys + 2 * pair, 1, 1);
  if (count > 2) merge(keys, 2, count == 3 ? 1 : 2);
  if (count > 6) merge(keys + 4, 2, count == 7 ? 1 : 2);
  if (count > 4) merge(keys, 4, count < 8 ? count - 4 : 4);
  if (count > 8) merge(keys, 8, 1);
}

// The key of this rank in the union of two sorted runs, where few <= rank < the length of `many`. Any rank + 1 keys
// from the runs' starts have a maximum that is at least the answer, and the right ones have exactly that.
FUNC Ints key_of_rank(const Ints *many, const Ints *others, int few, int rank) {
  Ints least = many[rank];
  UNROLLED(i, few) least = lesser(least, greater(many[rank - 1 - i], others[i]));
  return least;
}
