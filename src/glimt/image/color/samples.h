// What the colour kernels share. Samples are read as type IN (loading.h) and written as OUT (storing.h).
#include "primitives/maths/elementary.h"

#define IN_BYTES ((int)sizeof(IN))
#define OUT_BYTES ((int)sizeof(OUT))
#define IN_IS_FLOAT (IN_BYTES == 4)

// One half of even[0], odd[0], even[1], odd[1], ...
#if VECTOR == 1
#define zip(even, odd, second_half) ((second_half) ? (odd) : (even))
#else
FUNC Floats zip(Floats even, Floats odd, int second_half) {
  Floats zipped;
  UNROLLED(i, VECTOR) zipped[i] = (i % 2 ? odd : even)[(second_half * VECTOR + i) / 2];
  return zipped;
}
#endif

// On the CPU, the next statement is compiled twice (loop unswitching). In one, `is_interior` is true: both
// of a lane's rows exist, and its pixels lie well within the tile, so that copy tests no edge.
#define SPLIT_BY(is_interior, condition) UNROLLED(is_interior, 1 + (VECTOR > 1)) if (VECTOR == 1 || is_interior == (condition))
