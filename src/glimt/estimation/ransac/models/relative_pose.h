// The motion between two calibrated views: a rotation, and a translation of length 1, or of 0 for a camera that only
// turned. The error is Sampson's. A match that would lie behind a camera is taken to lie at infinity instead, so of
// the four poses of an essential matrix only the right one fits.
#include "estimation/ransac/models/five_point.h"
#include "estimation/ransac/models/triangles.h"
#include "primitives/maths/eigen.h"

#define ERROR_DIMENSIONS 1
#define UNKNOWNS 6
#define LOSS TUKEY_LOSS

// The depths along the two rays, times the same positive number.
FUNC Vec2 scaled_depths(Vec3 turned, Vec3 target, Vec3 translation) {
  const Vec3 normal = cross3(turned, target);
  return vec2(dot3(cross3(target, translation), normal), -dot3(cross3(translation, turned), normal));
}

FUNC Truth is_in_front(Vec3 turned, Vec3 target, Vec3 translation) {
  const Vec2 depths = scaled_depths(turned, target, translation);
  return (depths.x > 0) & (depths.y > 0);
}

// Horn's (1990) decomposition, with the one of the four poses that puts most of the sample in front.
FUNC Model pose_of_essential(Mat3 essential, const Match *sample, int n) {
  const Mat3 e = scale9(unit9(essential), real(1.4142135623730951)), minors = cofactors(e);
  const Vec3 t = unit3(longest_row(transposed(minors)));
  const Mat3 across = mat_mat(cross_matrix(t), e);
  Model best = model(minors, t);
  Real most = real(-1);
  UNROLLED(twisted, 2) {
    const Mat3 rotation = add_scaled9(minors, real(twisted ? 1 : -1), across);
    Real ahead = real(0), behind = real(0);
    UNROLLED(i, n) {
      const Vec2 depths = scaled_depths(mat_vec(rotation, sample[i].source), sample[i].target, t);
      ahead += (depths.x > 0) & (depths.y > 0) ? real(1) : real(0), behind += (depths.x < 0) & (depths.y < 0) ? real(1) : real(0);
    }
    const Truth wins = ahead + behind > most;
    best = model(select9(wins, rotation, best.matrix), select3(wins, scale3(t, behind > ahead ? real(-1) : real(1)), best.translation));
    most = max(most, ahead + behind);
  }
  return best;
}

#if FROM_PLANE
#define SAMPLE_SIZE 2
#define SOLUTIONS 1
enum { BY_PARALLAX, FIRST_OF_PLANE, SECOND_OF_PLANE, PURE_ROTATION };  // the values of `way`

// Two poses give the same homography of a plane (Faugeras and Lustman 1988). With its middle singular value at 1,
// h h' - I is the symmetric product of their two translations.
FUNC Vec3 epipole_of_plane(Mat3 h, bool is_second) {
  Real a[9], vectors[9];
  flatten(a, mat_mat(h, transposed(h)));
  diagonalize(a, vectors, 3);
  const Real middle = max(min(a[0], a[4]), min(max(a[0], a[4]), a[8]));
  Vec3 epipole = zero3();
  UNROLLED(k, 3) epipole = add_scaled3(epipole, sqrt(fabs(a[4 * k] - middle)) * (a[4 * k] > middle ? real(1) : real(is_second ? -1 : 1)), vec3_at(vectors + 3 * k, 1));
  return epipole;
}

FUNC int solve(Model *found, const Match *s, Mat3 h, int way) {
  if (way == PURE_ROTATION) {
    found[0] = model(mat_mat(transposed(axes_of(s[0].target, s[1].target)), axes_of(s[0].source, s[1].source)), zero3());
  } else {
    const Vec3 epipole = way == BY_PARALLAX ? epipole_from_parallax(h, s) : epipole_of_plane(h, way == SECOND_OF_PLANE);
    found[0] = pose_of_essential(mat_mat(cross_matrix(unit3(epipole)), h), s, 2);
  }
  return 1;
}
#else
#define SAMPLE_SIZE 5
#define SOLUTIONS 10
FUNC int solve(Model *found, const Match *sample) {
  Mat3 essentials[10];
  const int count = essential_matrices(essentials, sample);
  ROLLED for (int s = 0; s < count; s++) found[s] = pose_of_essential(essentials[s], sample, 5);
  return count;
}
#endif

FUNC Fraction squared_error(Model m, Match match) {
  const Vec3 turned = mat_vec(m.matrix, match.source), line = cross3(m.translation, turned);
  const Real residual = dot3(line, match.target);
  const Fraction at_infinity = transfer_error(turned, match.target);
  const Truth is_ahead = is_in_front(turned, match.target, m.translation);
  return fraction(is_ahead ? residual * residual : at_infinity.over,
                  is_ahead ? squared3(line) + squared3(cross3(match.target, m.translation)) : at_infinity.under);
}

FUNC Real epipolar_band(Model m, Match match) {
  return 1 + squared3(cross3(match.target, m.translation)) / squared3(cross3(m.translation, mat_vec(m.matrix, match.source)));
}

FUNC void add_residuals(Real *sums, Model m, Match match, Real weight) {
  const Vec3 turned = mat_vec(m.matrix, match.source), t = m.translation, line = cross3(t, turned), back = cross3(match.target, t);
  const Truth is_ahead = is_in_front(turned, match.target, t);
  // Sampson's error has the gradient of the residual at the nearest pair of rays that fits exactly.
  const Real residual = dot3(line, match.target), move = -residual / (squared3(line) + squared3(back));
  const Vec3 p = add_scaled3(turned, move, back), q = add_scaled3(match.target, move, line);
  const Vec3 by_turn = cross3(p, cross3(q, t)), by_shift = cross3(p, q);
  Real row[6];
  UNROLLED(k, 3) row[k] = component(by_turn, k), row[3 + k] = component(by_shift, k);
  add_residual(sums, 6, row, residual, is_ahead ? weight : real(0));
  const Real far_weight = is_ahead ? real(0) : weight;
  if (any_true(far_weight > 0)) add_ray_residuals(sums, turned, turned, match.target, real(0), far_weight);
}

FUNC Model updated(Model m, Real *sums) {
  const Real own[6] = {real(0), real(0), real(0), m.translation.x, m.translation.y, m.translation.z};
  Real step[6];
  hold_direction(sums, 6, own);  // the translation's length is free
  damped_step(sums, 6, step);
  return after_step(m, step);
}

FUNC Model canonical(Model m) {
  return model(orthonormalized(orthonormalized(m.matrix)), select3(squared3(m.translation) == 0, zero3(), unit3(m.translation)));
}
