#include "primitives/maths.h"

KERNEL(evaluate)(GLOBAL const float *x, GLOBAL const float *y, GLOBAL float *out, int count) {
  FOR_TEAM(i, count) {
    out[i] = element(power_of_two(splat(x[i])), 0);
    out[count + i] = element(turns_of(splat(y[i]), splat(x[i])), 0);
    out[2 * count + i] = sine_of_turns(x[i]);
  }
}
