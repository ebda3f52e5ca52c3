// The fundamental matrix, with target' F source = 0: the seven-point algorithm, and Sampson's error.
#include "estimation/ransac/models/epipolar.h"
#include "estimation/ransac/models/pencil.h"

#define ERROR_DIMENSIONS 1
#define UNKNOWNS 9
#define LOSS TUKEY_LOSS

#if FROM_PLANE
#define SAMPLE_SIZE 2
#define SOLUTIONS 1
FUNC int solve(Model *found, const Match *sample, Mat3 h, int way) {
  found[0] = model(unit9(mat_mat(cross_matrix(epipole_from_parallax(h, sample)), h)), zero3());
  return 1;
}
#else
#define SAMPLE_SIZE 7
#define SOLUTIONS 3
FUNC int solve(Model *found, const Match *sample) {
  Mat3 rows[9], singular[3];
  epipolar_null_space(rows, sample, 7);
  singular_members(singular, rows[7], rows[8]);
  UNROLLED(s, 3) found[s] = model(singular[s], zero3());
  return 3;
}
#endif

FUNC Fraction squared_error(Model m, Match match) { return sampson_error(m.matrix, match); }

// The squared distance from the epipolar line, in limits, within which a target fits.
FUNC Real epipolar_band(Model m, Match match) { return sampson_error(m.matrix, match).under / squared_in_image(mat_vec(m.matrix, match.source)); }

// Sampson's error has the gradient of target' F source at the nearest pair of points that fits exactly.
FUNC void add_residuals(Real *sums, Model m, Match match, Real weight) {
  const Vec3 line = mat_vec(m.matrix, match.source);
  const Real residual = dot3(line, match.target), move = -residual / sampson_error(m.matrix, match).under;
  Real row[9];
  flatten(row, outer_product(add_scaled3(match.target, move, in_image(line)),
                             add_scaled3(match.source, move, in_image(vec_mat(match.target, m.matrix)))));
  add_residual(sums, 9, row, residual, weight);
}

// Newton's steps to a determinant of 0, along `way`; or, if that is not given, along the gradient.
FUNC Mat3 made_singular(Mat3 f, const Mat3 *way) {
  ROLLED for (int step = 0; step < 3; step++) {
    const Mat3 gradient = cofactors(f), along = way ? *way : gradient;
    f = add_scaled9(f, -dot3(gradient.x, f.x) / dot9(gradient, along), along);
  }
  return f;
}

FUNC Model updated(Model m, Real *sums) {
  // The matrix's length is free, and for rank 2 it may not move along `normal`.
  Real own[9], normal[9], step[9];
  flatten(own, m.matrix), flatten(normal, unit9(cofactors(m.matrix)));
  hold_direction(sums, 9, own), hold_direction(sums, 9, normal);
  damped_step(sums, 9, step);
  solve_ldlt(sums, 9, normal);  // now the way to change the determinant that costs the fit least
  const Mat3 cheapest = mat3_at(normal, 3);
  return model(made_singular(add_scaled9(m.matrix, real(1), mat3_at(step, 3)), &cheapest), zero3());
}

FUNC Model canonical(Model m) { return model(unit9(made_singular(m.matrix, 0)), zero3()); }
