// A camera's pose from points and their rays (PnP): three points by Lambda Twist (Persson and Nordberg 2018), and
// the reprojection error.
#include "estimation/ransac/models/triangles.h"
#include "estimation/ransac/models/pencil.h"

#define SAMPLE_SIZE 3
#define SOLUTIONS 4
#define ERROR_DIMENSIONS 2
#define UNKNOWNS 6
#define LOSS TUKEY_LOSS

FUNC Real quadratic_form(Mat3 m, Vec3 a, Vec3 b) { return dot3(a, mat_vec(m, b)); }

// Each side of the triangle is a quadratic form in the three depths. Scaled to one length, the forms' differences are
// conics, and the solutions are where those meet: on the pair of lines that their pencil holds.
//
// Through a long lens the depths are nearly equal, and float32 would lose their differences. So the unknowns are the
// first depth times the angle between the rays, and what the other two depths add to the first.
FUNC int solve(Model *found, const Match *sample) {
  Vec3 points[3], rays[3];
  UNROLLED(i, 3) points[i] = sample[i].source, rays[i] = unit3(sample[i].target);
  Real chords[3];
  UNROLLED(i, 3) chords[i] = squared3(sub3(rays[i], rays[(i + 1) % 3]));
  const Real angle = sqrt(chords[0] + chords[1] + chords[2]), reach = 1 / angle;
  const Vec3 depths[3] = {vec3(reach, 0, 0), vec3(reach, 1, 0), vec3(reach, 0, 1)};  // as linear forms in the unknowns
  Mat3 sides[3];
  Real lengths[3];
  UNROLLED(i, 3) {
    const Vec3 a = depths[i], b = depths[(i + 1) % 3], gap = sub3(a, b);
    sides[i] = add_scaled9(outer_product(gap, gap), chords[i] / 2, add_scaled9(outer_product(a, b), real(1), outer_product(b, a)));
    lengths[i] = squared3(sub3(points[i], points[(i + 1) % 3]));
  }
  const Mat3 all_sides = add_scaled9(add_scaled9(sides[0], real(1), sides[1]), real(1), sides[2]);
  const Real whole = lengths[0] + lengths[1] + lengths[2];
  const Mat3 first = unit9(add_scaled9(sides[0], -lengths[0] / whole, all_sides));
  Mat3 second = add_scaled9(sides[1], -lengths[1] / whole, all_sides), singular[3];
  second = unit9(add_scaled9(second, -dot9(first, second), first));
  singular_members(singular, first, second);
  const Mat3 conic = add_scaled9(scale9(first, dot9(singular[0], second)), -dot9(singular[0], first), second);  // the least like it

  Vec3 lines[2];
  const Vec3 crossing = split_conic(lines, singular[0]);
  UNROLLED(line, 2) {
    const Vec3 along = unit3(cross3(lines[line], crossing));
    const Real a = quadratic_form(conic, crossing, crossing), b = quadratic_form(conic, crossing, along), c = quadratic_form(conic, along, along);
    const Real root = sqrt(fma(b, b, -a * c)), larger = -(b + (b < 0 ? -root : root));
    UNROLLED(k, 2) {
      const Vec3 unknowns = add_scaled3(scale3(crossing, k ? c : larger), k ? larger : a, along);
      const Real scale = sqrt(whole / quadratic_form(all_sides, unknowns, unknowns));
      Vec3 seen[3];
      UNROLLED(i, 3) seen[i] = scale3(rays[i], dot3(depths[i], unknowns) * (unknowns.x < 0 ? -scale : scale));
      found[2 * line + k] = between_triangles(points, seen, real(1));
    }
  }
  return 4;
}

FUNC Fraction squared_error(Model m, Match match) { return transfer_error(mapped_by(m, match.source), match.target); }

FUNC void add_residuals(Real *sums, Model m, Match match, Real weight) {
  add_ray_residuals(sums, mat_vec(m.matrix, match.source), mapped_by(m, match.source), match.target, real(1), weight);
}

FUNC Model updated(Model m, Real *sums) {
  Real step[6];
  damped_step(sums, 6, step);
  return after_step(m, step);
}

FUNC Model canonical(Model m) { return model(orthonormalized(orthonormalized(m.matrix)), m.translation); }
