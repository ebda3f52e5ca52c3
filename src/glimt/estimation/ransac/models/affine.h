// The affine map between pixels from three points, or if IS_SIMILARITY a turn, a scale and a shift from two.
#include "estimation/ransac/errors.h"

#define SAMPLE_SIZE (IS_SIMILARITY ? 2 : 3)
#define SOLUTIONS 1
#define ERROR_DIMENSIONS 2
#define UNKNOWNS (2 * SAMPLE_SIZE)
#define LOSS TUKEY_LOSS

FUNC Model from_rows(Vec3 x, Vec3 y) { return model(mat3(x, y, axis3(2)), zero3()); }

// A similarity takes the corner at a right angle to its two points to the same corner of their targets.
FUNC Vec3 corner_of(Vec3 a, Vec3 b) { return vec3(a.x - (b.y - a.y), a.y + (b.x - a.x), 1); }

FUNC int solve(Model *found, const Match *s) {
  const Mat3 from = mat3(s[0].source, s[1].source, IS_SIMILARITY ? corner_of(s[0].source, s[1].source) : s[SAMPLE_SIZE - 1].source);
  const Mat3 to = mat3(s[0].target, s[1].target, IS_SIMILARITY ? corner_of(s[0].target, s[1].target) : s[SAMPLE_SIZE - 1].target);
  const Truth is_sound = (fabs(determinant(from)) > real(1e-6)) & (fabs(determinant(to)) > real(1e-6));
  const Mat3 map = scale9(transposed(mat_mat(inverse3(from), to)), is_sound ? real(1) : NOT_A_NUMBER);
  found[0] = from_rows(map.x, map.y);
  return 1;
}

FUNC Fraction squared_error(Model m, Match match) {
  return transfer_error(vec3(dot3(m.matrix.x, match.source), dot3(m.matrix.y, match.source), 1), match.target);
}

FUNC void add_residuals(Real *sums, Model m, Match match, Real weight) {
  const Real x = match.source.x, y = match.source.y, o = real(0), l = real(1);
#if IS_SIMILARITY
  Real of_x[4] = {x, y, l, o}, of_y[4] = {y, -x, o, l};
#else
  Real of_x[6] = {x, y, l, o, o, o}, of_y[6] = {o, o, o, x, y, l};
#endif
  add_residual(sums, UNKNOWNS, of_x, dot3(m.matrix.x, match.source) - match.target.x, weight);
  add_residual(sums, UNKNOWNS, of_y, dot3(m.matrix.y, match.source) - match.target.y, weight);
}

FUNC Model updated(Model m, Real *sums) {
  Real step[6];
  damped_step(sums, UNKNOWNS, step);
  return from_rows(add3(m.matrix.x, vec3_at(step, 1)), add3(m.matrix.y, IS_SIMILARITY ? vec3(-step[1], step[0], step[3]) : vec3_at(step + 3, 1)));
}

FUNC Model canonical(Model m) { return IS_SIMILARITY ? from_rows(m.matrix.x, vec3(-m.matrix.x.y, m.matrix.x.x, m.matrix.y.z)) : m; }
