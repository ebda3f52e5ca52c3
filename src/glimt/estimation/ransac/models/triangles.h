// The rigid motion between two triangles, and steps that keep a model's matrix a rotation.
#include "estimation/ransac/errors.h"

// Rows that lie along a, across it in the plane of a and b, and along their normal. NaN if they are parallel.
FUNC Mat3 axes_of(Vec3 a, Vec3 b) {
  const Vec3 normal = cross3(a, b), x = unit3(a);
  const Vec3 z = scale3(unit3(normal), squared3(normal) > real(1e-8) * squared3(a) * squared3(b) ? real(1) : NOT_A_NUMBER);
  return mat3(x, cross3(z, x), z);
}

FUNC Vec3 middle_of(const Vec3 *p) { return scale3(add3(p[0], add3(p[1], p[2])), real(1.0 / 3)); }

// It lays the first sides, the planes and the middles on each other.
FUNC Model between_triangles(const Vec3 *p, const Vec3 *q, Real scale) {
  const Mat3 from = axes_of(sub3(p[1], p[0]), sub3(p[2], p[0])), to = axes_of(sub3(q[1], q[0]), sub3(q[2], q[0]));
  const Mat3 matrix = scale9(mat_mat(transposed(to), from), scale);
  return model(matrix, sub3(middle_of(q), mat_vec(matrix, middle_of(p))));
}

// The first three unknowns turn the matrix, and the next three add to the translation. So the turn is about the
// sources' centre, which keeps the two apart however far the points are from the origin.
FUNC Model after_step(Model m, const Real *step) {
  return model(mat_mat(small_rotation(vec3_at(step, 1)), m.matrix), add3(m.translation, vec3_at(step + 3, 1)));
}

// The Jacobian's row for a residual that changes by dot(along, d) when the mapped point moves by d.
FUNC void twist_row(Real *row, Vec3 turned_source, Vec3 along) {
  UNROLLED(k, 3) row[k] = component(cross3(turned_source, along), k), row[3 + k] = component(along, k);
}

// The transfer error between a mapped point and a ray. `shifts` is 0 for a point at infinity, and otherwise 1.
FUNC void add_ray_residuals(Real *sums, Vec3 turned_source, Vec3 mapped, Vec3 ray, Real shifts, Real weight) {
  UNROLLED(k, 3) {
    Real row[6];
    twist_row(row, turned_source, transfer_gradient(mapped, ray, k));
    UNROLLED(j, 3) row[3 + j] *= shifts;
    add_residual(sums, 6, row, component(transfer_residuals(mapped, ray), k), weight);
  }
}
