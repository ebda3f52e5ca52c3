// The least and the greatest of some floats, and a float's neighbours.
#include "primitives/maths/real.h"

// The float after `value`, or with a `step` of -1 the one before.
FUNC float next_float(float value, int step) {
  if (value == 0) return step * bits_float(1);
  return bits_float(float_bits(value) + (value < 0 ? -step : step));
}

typedef struct { float low, high; } Extremes;

// Those of all lanes, for the first `users` lanes. Every lane must call it.
FUNC Extremes team_extremes(IN_SHARED float *scratch, Extremes mine, int users) {
  scratch[LANE] = mine.low, scratch[TEAM + LANE] = mine.high;
  team_sync();
  if (LANE < users) for (int lane = 0; lane < TEAM; lane++) mine.low = min(mine.low, scratch[lane]), mine.high = max(mine.high, scratch[TEAM + lane]);
  return mine;
}
