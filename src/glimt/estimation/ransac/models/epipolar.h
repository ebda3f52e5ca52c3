// Linear algebra that the minimal solvers for two views share.
#include "estimation/ransac/errors.h"

// Ends `rows` with an orthonormal basis of the matrices f for which target' f source = 0 in all n matches.
// Gram-Schmidt needs no pivots: arbitrary rows follow the equations, and end as their null space.
FUNC void epipolar_null_space(Mat3 rows[9], const Match *sample, int n) {
  const float arbitrary[4][9] = {{0.31f, -0.73f, 0.52f, 0.64f, 0.17f, -0.89f, -0.41f, 0.95f, 0.23f},
                                 {-0.58f, 0.36f, 0.91f, -0.27f, 0.79f, 0.44f, -0.83f, -0.19f, 0.67f},
                                 {0.87f, 0.49f, -0.13f, 0.71f, -0.62f, 0.35f, -0.54f, -0.77f, 0.29f},
                                 {0.22f, 0.81f, 0.68f, -0.93f, -0.47f, -0.56f, 0.15f, 0.39f, -0.74f}};
  UNROLLED(i, n) rows[i] = outer_product(sample[i].target, sample[i].source);
  UNROLLED(i, 9 - n) rows[n + i] = mat3_at(arbitrary[i], 3);
  UNROLLED(i, 9) {
    rows[i] = unit9(rows[i]);
    UNROLLED(j, 9) if (j > i) rows[j] = add_scaled9(rows[j], -dot9(rows[i], rows[j]), rows[i]);
  }
}

// Plane and parallax, as in DEGENSAC (Chum et al. 2005): a target, and where the plane's homography puts its
// source, lie on a line through the epipole. So two matches off the plane give the epipole e, and then f = [e]x h.
FUNC Vec3 epipole_from_parallax(Mat3 h, const Match *two) {
  return cross3(cross3(mat_vec(h, two[0].source), two[0].target), cross3(mat_vec(h, two[1].source), two[1].target));
}
