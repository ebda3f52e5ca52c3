#include "primitives/maths/elementary.h"

KERNEL(evaluate)(GLOBAL const float *x, GLOBAL const float *y, GLOBAL float *out, int count) {
  FOR_TEAM(i, count) {
    out[i] = element(power_of_two(splat(x[i])), 0);
    const Polar polar = to_polar(splat(x[i]), splat(y[i]));
    out[count + i] = element(polar.turns, 0), out[3 * count + i] = element(polar.length, 0);
    out[2 * count + i] = sine_of_turns(x[i]);
  }
}
