// Gradients that vote into histograms. Votes are summed in fixed point, so their order cannot matter.
#include "primitives/maths/elementary.h"

// By central differences, for the VECTOR pixels from number `x` of a row. x is at least 0, and the
// gains at most 1.
FUNC Polar gradient_at(GLOBAL const float *row, int x, int pitch, float gain_x, float gain_y) {
  GLOBAL const float *pixel = advance(row, x, 4);
  return to_polar(gain_x * (load_floats(pixel + 1) - load_floats(pixel - 1)),
                  gain_y * (load_floats(advance(row + pitch, x, 4)) - load_floats(advance(row - pitch, x, 4))));
}

// The fixed-point value of a magnitude of 1, where a bin's weights add up to `side` squared at most.
// Pixels span -256..512 at most, so magnitudes stay under 1100: a vote fits 22 bits, and a bin 31.
FUNC float vote_unit(float side) { return min(2048.0f, 1.9e6f / (side * side)); }

// The whole team clears `count` bins, a constant. Counting from 0 lets the compiler unroll the loop exactly.
FUNC void clear_votes(IN_SHARED int *votes, int count) {
  for (int i = 0; i < count; i += TEAM) if (i + TEAM <= count || i + LANE < count) votes[i + LANE] = 0;
}
