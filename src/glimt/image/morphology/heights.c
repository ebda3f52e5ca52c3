// Erodes or dilates a padded float32 image by a footprint that is not flat: the least key of pixel + height,
// over `count` members at the given offsets. Padding with the bits NOTHING, a NaN that arithmetic never
// makes, takes no part.
// A lane makes ACROSS * VECTOR results, and a team TEAM_Y rows of TEAM_X times as many.
#include "primitives/pixels/store.h"
#include "primitives/pixels/keys.h"

#define APART (TEAM_X * VECTOR)

KERNEL(morphology_with_heights)(GLOBAL const float *restrict padded, GLOBAL OUT *restrict dst,
                                GLOBAL const i64 *restrict offsets, GLOBAL const float *restrict signed_heights, int count,
                                int length, int height, int padded_pitch, int padded_height, int flip) {
  const int x = TILE_X * ACROSS * APART + LANE_X * VECTOR, y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  padded += ((i64)TILE_Z * padded_height + y) * padded_pitch + x;
  dst += ((i64)TILE_Z * height + y) * length + x;

  Ints least[ACROSS];
  UNROLLED(c, ACROSS) least[c] = splat_int(KEY_OF_NOTHING);
  for (int k = 0; k < count; k++) UNROLLED(c, ACROSS) {
    const Floats pixel = load_floats(padded + offsets[k] + c * APART);
    const Ints key = key_of_float(float_bits(pixel + signed_heights[k]), flip);
    least[c] = float_bits(pixel) == NOTHING ? least[c] : min(least[c], key);
  }
  UNROLLED(c, ACROSS) store_some(dst + c * APART, bits_float(float_of_key(least[c], flip)), length - x - c * APART);
}
