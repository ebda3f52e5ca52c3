// What the kernels of the RANSAC engine share. They work on many sets of matches at once, and the last tile
// index picks one. No result depends on that index, on `pitch`, or on the other sets.
//
//   values[set][rows][pitch]   a match a column: its source, then its target, centred and scaled to about 1.
//                              NaN follows the last of counts[set], up to a multiple of VECTOR
//   limits[set]                the squared threshold, in those units
//
// SOURCE and TARGET say what a match joins. A model's header, which comes first in each kernel, defines:
//
//   SAMPLE_SIZE, SOLUTIONS, solve    the minimal solver. Each element of a vector is a sample of its own, so it does
//                                    not branch; a degenerate sample gives NaN, or a model that scores badly
//   ERROR_DIMENSIONS, squared_error  how far a match is from fitting
//   UNKNOWNS, LOSS, add_residuals    the Jacobian of the error's numerator
//   updated, canonical               a Gauss-Newton step; the nearest model that meets the constraints exactly
#ifndef VECTORIZED
#define VECTORIZED 1
#endif
#include "estimation/ransac/fits.h"
#include "geometry/motion.h"
#include "primitives/maths/losses.h"

#define PIXEL 0  // x and y, with z = 1 understood
#define POINT 1  // in space
#define RAY 2    // a direction, whose length is in proportion to the pixels a radian around it
#define SOURCE_ROWS (SOURCE == PIXEL ? 2 : 3)
#define TARGET_ROWS (TARGET == PIXEL ? 2 : 3)
#ifndef HAS_TOLERANCES
#define HAS_TOLERANCES 0  // with it, one more row multiplies each match's limit
#endif
#define ROWS (SOURCE_ROWS + TARGET_ROWS + HAS_TOLERANCES)

#define SUBSET 512           // hypotheses are ranked, and evidence is weighed, on at most so many matches
#define FINEST_LIMIT 1e-10f  // what float32 can tell apart
#define OFF_PLANE 4.0f       // limits; nearer a plane, a match may owe its parallax to noise

typedef struct { Vec3 source, target; Real tolerance; } Match;
typedef struct { Mat3 matrix; Vec3 translation; } Model;
typedef struct { Real over, under; } Fraction;

FUNC Model model(Mat3 matrix, Vec3 translation) {
  const Model m = {matrix, translation};
  return m;
}

#define model_in(fit) model(mat3_at((fit).model, 4), vec3_at((fit).model + 3, 4))
FUNC Real parameter_of(Model m, int k) { return k % 4 < 3 ? entry_of(m.matrix, k / 4 * 3 + k % 4) : component(m.translation, k / 4); }
FUNC Vec3 mapped_by(Model m, Vec3 p) { return add3(mat_vec(m.matrix, p), m.translation); }

// matches_at reads WIDTH adjacent matches, and match_at gives one match to every element.
#define READ_SIDE(read, at, pitch, kind) make_vec3(read(at), read((at) + (pitch)), kind == PIXEL ? real(1) : read((at) + 2 * (pitch)))
#define READ_MATCH(read, at, pitch)                                                                                  \
  make_match(READ_SIDE(read, at, pitch, SOURCE), READ_SIDE(read, (at) + SOURCE_ROWS * (pitch), pitch, TARGET), \
             HAS_TOLERANCES ? read((at) + (ROWS - 1) * (pitch)) : real(1))
#define splat_from(p) real(*(p))
#define matches_at(at, pitch) READ_MATCH(load_reals, at, pitch)
#define match_at(at, pitch) READ_MATCH(splat_from, at, pitch)
FUNC Match make_match(Vec3 source, Vec3 target, Real tolerance) {
  const Match match = {source, target, tolerance};
  return match;
}

// A squared error is a fraction, which spares a division. No match is within the limit if `under` is 0 or NaN.
FUNC Fraction fraction(Real over, Real under) {
  const Fraction error = {over, under};
  return error;
}
FUNC Truth is_within(Fraction error, REAL limit) { return error.over < limit * error.under; }
FUNC Real share_of(Fraction error, REAL limit) { return is_within(error, limit) ? error.over / (limit * error.under) : real(1); }

// add_equation, where a match of weight 0 adds exact zeros even if it holds NaN.
FUNC void add_residual(Real *sums, int n, Real *row, Real residual, Real weight) {
  UNROLLED(k, n) row[k] = weight > 0 ? row[k] : real(0);
  add_equation(sums, n, row, weight > 0 ? residual : real(0), weight);
}

FUNC Real trace_of(const Real *sums, int n) {
  Real trace = real(0);
  UNROLLED(k, n) trace += sums[LOWER(k, k)];
  return trace;
}

// Fixes the gauge: holds a unit direction of the unknowns that changes no error.
FUNC void hold_direction(Real *sums, int n, const Real *direction) { add_equation(sums, n, direction, real(0), trace_of(sums, n) / 16); }

// A little damping covers what the matches leave open. The step is NaN if there were none.
FUNC void damped_step(Real *sums, int n, Real *step) {
  const Real damping = 2 * EPSILON * trace_of(sums, n);
  UNROLLED(k, n) sums[LOWER(k, k)] += damping;
  gauss_newton_step(sums, n, step);
}

// The team shares n values, a vector at a time.
#define FOR_VECTORS(i, n) for (int i = LANE * WIDTH; i < (n); i += TEAM * WIDTH)
FUNC int padded(int count) { return (count + VECTOR - 1) / VECTOR * VECTOR; }

FUNC int total_of(Truth v) {
  int total = 0;
  for (int k = 0; k < WIDTH; k++) total += real_at(v, k);
  return total;
}

// For listing matches in order, each lane takes a span of them: from span_start(LANE) to span_start(LANE + 1).
FUNC int span_start(int lane, int count) { return min(lane * padded((count + TEAM - 1) / TEAM), count); }

// A draw from 0 to count - 1 is a hash of its number and the seed, so it does not depend on which lane makes it.
FUNC u32 hashed(u32 v) {
  v = (v ^ v >> 16) * 0x7feb352du;
  v = (v ^ v >> 15) * 0x846ca68bu;
  return v ^ v >> 16;
}
FUNC int drawn_index(u32 seed, u32 number, int count) { return (int)((u64)hashed(hashed(number) + seed) * count >> 32); }

// Copies min(count, SUBSET) matches, one from each stretch of the list, to rows of SUBSET.
FUNC void take_subset(IN_SHARED REAL *subset, GLOBAL const REAL *values, int rows, int count, int pitch) {
  FOR_TEAM(i, padded(min(count, SUBSET))) {
    const int index = count > SUBSET ? (int)((i64)i * count / SUBSET) + drawn_index(0, i, count / SUBSET) : i;
    for (int k = 0; k < rows; k++) subset[k * SUBSET + i] = values[k * pitch + index];
  }
}
