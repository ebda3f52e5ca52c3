// Rotations and rigid motions. A twist is a small rotation vector and then a translation, applied after a motion.
#include "primitives/maths/normal_equations.h"
#include "primitives/maths/vectors.h"

typedef struct { Mat3 rotation; Vec3 translation; } Motion;

FUNC Motion motion(Mat3 rotation, Vec3 translation) {
  const Motion m = {rotation, translation};
  return m;
}

// In memory a motion is a 3 x 4 matrix.
#define motion_at(p) motion(mat3_at(p, 4), vec3_at((p) + 3, 4))
FUNC void store_motion(GLOBAL REAL *p, Motion m) { store_mat3(p, 4, m.rotation), store_vec3(p + 3, 4, m.translation); }

FUNC Vec3 rotated(Motion m, Vec3 p) { return mat_vec(m.rotation, p); }
FUNC Vec3 moved(Motion m, Vec3 p) { return add3(rotated(m, p), m.translation); }
FUNC Vec3 moved_back(Motion m, Vec3 p) { return vec_mat(sub3(p, m.translation), m.rotation); }
FUNC Motion composed(Motion later, Motion earlier) { return motion(mat_mat(later.rotation, earlier.rotation), moved(later, earlier.translation)); }

// The Cayley transform: an exact rotation about w, by an angle that is |w| to second order. It needs no sine.
FUNC Mat3 small_rotation(Vec3 w) {
  const Mat3 k = cross_matrix(w);
  const Real gain = 4 / (4 + squared3(w));
  return add_scaled9(identity3(), gain, add_scaled9(k, real(0.5), mat_mat(k, k)));
}

FUNC Motion after_twist(Motion m, const Real *twist) { return composed(motion(small_rotation(vec3_at(twist, 1)), vec3_at(twist + 3, 1)), m); }

// One Newton step towards the nearest rotation, which takes out the rounding errors of many products.
FUNC Mat3 orthonormalized(Mat3 r) { return add_scaled9(scale9(r, real(1.5)), real(-0.5), mat_mat(r, mat_mat(transposed(r), r))); }

// Adds the equation of a residual that changes by dot(along, d) when `point` moves by d, for the six unknowns of a twist.
FUNC void add_twist_equation(Real *sums, Vec3 point, Vec3 along, Real residual, Real weight) {
  const Vec3 lever = cross3(point, along);
  const Real row[6] = {lever.x, lever.y, lever.z, along.x, along.y, along.z};
  add_equation(sums, 6, row, residual, weight);
}
