// The homography between pixels or between rays: four points, and the transfer error.
#include "estimation/ransac/errors.h"

#define SAMPLE_SIZE 4
#define SOLUTIONS 1
#define ERROR_DIMENSIONS 2
#define UNKNOWNS 9
#define LOSS TUKEY_LOSS

// It is all zeros if three points lie on a line, or if the horizon would pass between them.
FUNC int solve(Model *found, const Match *s) {
  const Real whole_source = triple_product(s[0].source, s[1].source, s[2].source);
  const Real whole_target = triple_product(s[0].target, s[1].target, s[2].target);
  Truth is_sound = (fabs(whole_source) > real(1e-6)) & (fabs(whole_target) > real(1e-6));
  Mat3 h = outer_product(zero3(), zero3());
  // Each of the first three points is carried by the line through the other two, weighted to fit the fourth.
  UNROLLED(i, 3) {
    const Match b = s[(i + 1) % 3], c = s[(i + 2) % 3];
    const Vec3 line = cross3(b.source, c.source);
    const Real part_source = dot3(s[3].source, line), part_target = triple_product(s[3].target, b.target, c.target);
    const Real depth = part_target * whole_source / (part_source * whole_target);
    is_sound = is_sound & (fabs(part_source) > real(1e-6)) & (fabs(part_target) > real(1e-6)) & (depth > 0);
    h = add_scaled9(h, depth / whole_source, outer_product(s[i].target, line));
  }
  found[0] = model(select9(is_sound, h, outer_product(zero3(), zero3())), zero3());
  return 1;
}

FUNC Fraction squared_error(Model m, Match match) { return transfer_error(mat_vec(m.matrix, match.source), match.target); }

FUNC void add_residuals(Real *sums, Model m, Match match, Real weight) {
  const Vec3 mapped = mat_vec(m.matrix, match.source), residuals = transfer_residuals(mapped, match.target);
  UNROLLED(k, TRANSFER_RESIDUALS) {
    Real row[9];
    flatten(row, outer_product(transfer_gradient(mapped, match.target, k), match.source));
    add_residual(sums, 9, row, component(residuals, k), weight);
  }
}

FUNC Model updated(Model m, Real *sums) {
  Real own[9], step[9];
  flatten(own, m.matrix), hold_direction(sums, 9, own);  // its length is free
  damped_step(sums, 9, step);
  return model(add_scaled9(m.matrix, real(1), mat3_at(step, 3)), zero3());
}

FUNC Model canonical(Model m) { return model(unit9(m.matrix), zero3()); }
