// a - b, saturated. A team makes TILE values.
#include "primitives/pixels/store.h"

// True may be any byte but 0: Pillow's is 255.
FUNC Floats difference(Floats a, Floats b) { return IS_BOOL ? min(a, splat(1)) - min(b, splat(1)) : a - b; }

KERNEL(saturated_difference)(GLOBAL const OUT *restrict a, GLOBAL const OUT *restrict b, GLOBAL OUT *restrict dst, i64 count) {
  const i64 first = (i64)TILE_X * TILE;
  const int length = (int)min(count - first, (i64)TILE);
  a += first, b += first, dst += first;
  _Pragma("unroll 8") FOR_X_UP_TO(i, length / VECTOR, TILE / VECTOR)
    store_floats(dst + i * VECTOR, to_pixels(difference(load_floats(a + i * VECTOR), load_floats(b + i * VECTOR))));
  for (int i = length / VECTOR * VECTOR; i < length; i++) dst[i] = element(to_pixels(difference(splat(a[i]), splat(b[i]))), 0);
}
