// Moving a point as if its unknowns were a direction and an inverse depth from one photo that sees it.
#include "primitives/maths/vectors.h"

#define LEAST_NEARNESS real(0.25)  // so a step takes a point at most four times as far away

// `lever` runs from the photo's centre to the point, and `step` is the linear step of that vector. This agrees
// with it to first order. But projections are nearly linear in inverse depth, so a distant point gets to its
// place in one step, where the linear one would creep outwards, or overshoot to behind the photo.
FUNC Vec3 step_by_inverse_depth(Vec3 lever, Vec3 step) {
  const Real outwards = squared3(lever) > 0 ? dot3(step, lever) / squared3(lever) : 0;
  const Real nearness = max(1 - outwards, LEAST_NEARNESS);
  return scale3(add_scaled3(step, 1 - nearness - outwards, lever), 1 / nearness);
}
