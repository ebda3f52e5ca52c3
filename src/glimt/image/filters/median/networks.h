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

// The greater of two keys, given the lesser, for exchange i. Carries between packed keys cancel.
#if __CUDA_ARCH__ >= 700
// Multiply-adds have units of their own, which would idle, so SUMS_IN_THREE of every three exchanges take a + b - low.
// The factors are in memory, or the compiler would drop them.
__constant__ u32 FACTORS[2] = {1, ~0u};
#define other_of(a, b, low, i) ((i) % 3 < SUMS_IN_THREE ? (int)((low) * FACTORS[1] + ((a) * FACTORS[0] + (b))) : greater(a, b))
#elif VECTOR == 16
// With 512 bits, Intel's cores have one port for minima and maxima, and two for logic.
#define other_of(a, b, low, i) ((a) ^ (b) ^ (low))
#else
#define other_of(a, b, low, i) greater(a, b)
#endif

// Orders keys i and i + gap, if the merge has that step. It has no branch, which would take clang ten times as long.
FUNC void exchange_at(Ints *keys, int i, int gap, int first, int second, int lowest, int highest) {
  const bool is_step = (i >= 0) & (i + gap < first + second) & (((i - first) & gap) != 0);
  const bool uses_both = (i + gap / 2 >= lowest) & (i + gap - gap / 2 <= highest);
  Ints *lower = keys + is_step * i, *upper = keys + is_step * (i + gap);
  const Ints a = *lower, b = *upper, low = lesser(a, b), high = greater(a, b), other = other_of(a, b, low, i);
  *lower = is_step ? low : a;
  *upper = is_step ? (uses_both ? other : high) : b;
}

// Merges the sorted keys[0..first) with the sorted `second` keys after them, for use of ranks `lowest` to `highest`.
// Each run has at most 128. The order of the steps keeps few keys in use at a time, since a CPU has few registers.
// This and `sort` are written out, since NVRTC moves an array to memory if one unrolled loop sets the length of another.
FUNC void merge_ranks(Ints *keys, int first, int second, int lowest, int highest) {
#define EXCHANGE(i, gap) exchange_at(keys, i, gap, first, second, lowest, highest);
#define EVERY_EIGHTH(gap) UNROLLED(k, (first + second - gap + 7) / 8) EXCHANGE(start + 8 * k, gap)
  if (first + second > 8) UNROLLED(start, 8) {
    EVERY_EIGHTH(128) EVERY_EIGHTH(64) EVERY_EIGHTH(32) EVERY_EIGHTH(16) EVERY_EIGHTH(8)
  }
  UNROLLED(i, first + second + 2) { EXCHANGE(i, 4) EXCHANGE(i - 2, 2) EXCHANGE(i - 3, 1) }
}

FUNC void merge(Ints *keys, int first, int second) { merge_ranks(keys, first, second, 0, first + second); }

#define least_of_three(a, b, c) lesser(lesser(a, b), c)
#define greatest_of_three(a, b, c) greater(greater(a, b), c)

// A GPU may take a minimum of three at once, and has more units that add.
#if VECTOR == 1
FUNC int middle_of_three(int a, int b, int c) { return (u32)a + b + c - least_of_three(a, b, c) - greatest_of_three(a, b, c); }
#endif

FUNC void sort_up_to_eight(Ints *keys, int count) {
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
  if (count > 4) merge(keys, 4, count - 4);
}

// For up to 16 keys.
FUNC void sort(Ints *keys, int count) {
  sort_up_to_eight(keys, count < 8 ? count : 8);
  if (count > 8) sort_up_to_eight(keys + 8, count - 8), merge(keys, 8, count - 8);
}

// The key of this rank in the union of two sorted runs, where few <= rank < the length of `many`. Any rank + 1 keys
// from the runs' starts have a maximum that is at least the answer, and the right ones have exactly that.
FUNC Ints key_of_rank(const Ints *many, const Ints *others, int few, int rank) {
  Ints least = many[rank];
  UNROLLED(i, few) least = lesser(least, greater(many[rank - 1 - i], others[i]));
  return least;
}
