// The rigid motion between points in space, or WITH_SCALE the similarity: three points, and their distance.
// The loss is the truncated square, so the result is the least-squares fit to its inliers.
#include "estimation/ransac/models/triangles.h"

#define SAMPLE_SIZE 3
#define SOLUTIONS 1
#define ERROR_DIMENSIONS 3
#define UNKNOWNS (6 + WITH_SCALE)
#define LOSS TRUNCATED_LOSS

FUNC int solve(Model *found, const Match *sample) {
  Vec3 p[3], q[3];
  UNROLLED(i, 3) p[i] = sample[i].source, q[i] = sample[i].target;
  Real from = real(0), to = real(0);
  UNROLLED(i, 3) from += squared3(sub3(p[i], p[(i + 1) % 3])), to += squared3(sub3(q[i], q[(i + 1) % 3]));
  found[0] = between_triangles(p, q, WITH_SCALE ? sqrt(to / from) : real(1));
  return 1;
}

FUNC Fraction squared_error(Model m, Match match) { return fraction(squared3(sub3(mapped_by(m, match.source), match.target)), match.tolerance); }

FUNC void add_residuals(Real *sums, Model m, Match match, Real weight) {
  const Vec3 turned = mat_vec(m.matrix, match.source), gap = sub3(mapped_by(m, match.source), match.target);
  UNROLLED(k, 3) {
    Real row[7];
    twist_row(row, turned, axis3(k)), row[6] = component(turned, k);
    add_residual(sums, UNKNOWNS, row, component(gap, k), weight);
  }
}

FUNC Model updated(Model m, Real *sums) {
  Real step[7];
  damped_step(sums, UNKNOWNS, step);
  return after_step(model(scale9(m.matrix, WITH_SCALE ? 1 + step[6] : real(1)), m.translation), step);
}

FUNC Model canonical(Model m) {
  const Real scale = WITH_SCALE ? sqrt(dot9(m.matrix, m.matrix) / 3) : real(1);
  return model(scale9(orthonormalized(orthonormalized(scale9(m.matrix, 1 / scale))), scale), m.translation);
}
