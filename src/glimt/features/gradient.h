// Gradients that vote into histograms. Votes are summed in fixed point, so their order cannot matter.
#include "primitives/maths.h"

typedef struct { Floats magnitude, turns; } Gradient;

// By central differences, for VECTOR pixels from `pixel`.
FUNC Gradient gradient_at(GLOBAL const float *pixel, int pitch) {
  const Floats dx = load_floats(pixel + 1) - load_floats(pixel - 1);
  const Floats dy = load_floats(pixel + pitch) - load_floats(pixel - pitch);
  const Gradient gradient = {sqrt(fma(dx, dx, dy * dy)), turns_of(dy, dx)};
  return gradient;
}

// The fixed-point value of a magnitude of 1, where a bin's weights add up to `side` squared at most.
// Pixels span -255..510 at most, so magnitudes stay under 1100: a vote fits 22 bits, and a bin 31.
FUNC float vote_unit(float side) { return min(2048.0f, 1.9e6f / (side * side)); }
