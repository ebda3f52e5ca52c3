// The residuals of a link: of its feature matches, and of projective point-to-plane ICP on its cells.
#include "pipelines/tracking/links/link.h"
#include "primitives/maths/losses.h"

#define CELL_WEIGHT 16.0f  // a cell averages many pixels, but they share much of their error
#define RIM_BEND 8.0f  // sensors bend depth most at the image's rim: by 1 + this * tan(angle)^2
#define CAUCHY_WIDTH 6.0f  // the squared error, in variances, at which a weight has halved
#define LEAST_RELIEF 0.005f  // the mean squared slope that a sensor's own ripples could make

// After a motion's equations come the weighted sums of the cells' points, and of their squares.
enum { EQUATIONS = EQUATION_SUMS(6), POINTS = EQUATIONS, SQUARES = POINTS + 3, CELL_SUMS };

// A point of the view, moved into the frame, lies `gap` from its partner. Each row of `along` measures one residual.
// Where a residual does not count, all of it is 0.
typedef struct {
  Vec3 point, gap;
  Mat3 along;
  Real weight;
  Truth is_inlier;
} MatchResidual;

typedef struct {
  Vec3 point, gap, along;
  Real weight;
} CellResidual;

// Every match has the covariance of its two points: narrow across their lines of sight, and long along them.
// One that is far off does not count. False if none does.
FUNC bool match_residual(MatchResidual *r, Motion m, GLOBAL const float *match, int pitch, float noise) {
  const Vec3 source = match_points(match, MATCH_SOURCE, pitch), target = match_points(match, MATCH_TARGET, pitch);
  const Vec3 point = moved(m, source), gap = sub3(point, target);
  const Real share = squared3(gap) / load_reals(match + MATCH_SQUARED_THRESHOLD * pitch);
  const Truth counts = share < 4.0f;
  if (!any_true(counts)) return 0;
  // The covariance is across * I + a a' + b b'. The rows of its inverse Cholesky factor whiten the gap.
  const Real across = load_reals(match + MATCH_VARIANCE * pitch);
  const Vec3 a = scale3(rotated(m, source), sqrt(depth_variance(source.z, noise)) / source.z);
  const Vec3 b = scale3(target, sqrt(depth_variance(target.z, noise)) / target.z);
  const Vec3 first = add3(scale3(a, a.x), scale3(b, b.x)), second = add3(scale3(a, a.y), scale3(b, b.y));
  const Real ix = 1.0f / sqrt(across + first.x), yx = first.y * ix, zx = first.z * ix;
  const Real iy = 1.0f / sqrt(across + second.y - yx * yx), zy = (second.z - zx * yx) * iy;
  const Real iz = 1.0f / sqrt(max(across + a.z * a.z + b.z * b.z - zx * zx - zy * zy, across));
  const Vec3 u = vec3(ix, 0.0f, 0.0f), v = vec3(-yx * ix * iy, iy, 0.0f), w = scale3(vec3(-zx * ix - zy * v.x, -zy * iy, 1.0f), iz);
  r->point = only_if3(counts, point), r->gap = only_if3(counts, gap), r->is_inlier = share < 1.0f;
  r->along = mat3(only_if3(counts, u), only_if3(counts, v), only_if3(counts, w));
  r->weight = only_if(counts, robust_weight(CAUCHY_LOSS, squared3(mat_vec(r->along, r->gap)) / CAUCHY_WIDTH));
  return 1;
}

FUNC Real cell_variance(Vec3 p, float noise) {
  const Real bend = 1.0f + RIM_BEND * (p.x * p.x + p.y * p.y) / (p.z * p.z);
  return depth_variance(p.z, noise) * bend * bend;
}

// Pairs the view's cell, if its index is under `end`, with the frame's cell in its direction. They count if both are flat,
// face the same way, and are near. False if no pair does.
// `slack`, a share of the depth, widens the search and the loss, for a motion that is still far off.
FUNC bool cell_residual(CellResidual *r, Motion m, Grid view, Index index, int end, Grid frame, float noise, float slack) {
  const Cell own = cell_at(view, min(index, (Index)(end - 1)));
  const Vec3 point = moved(m, own.point), normal = rotated(m, own.normal);
  Cell other;
  Truth counts = cell_showing(&other, frame, point, (index < end) & (squared3(normal) > 0.0f));
  const Real leeway = slack * point.z, reach = depth_tolerance(point.z, noise) + leeway;
  const Vec3 gap = sub3(point, other.point);
  counts &= (dot3(normal, other.normal) > 0.8f) & (squared3(gap) < reach * reach);
  if (!any_true(counts)) return 0;
  r->point = only_if3(counts, point), r->gap = only_if3(counts, gap), r->along = only_if3(counts, unit3(add3(normal, other.normal)));
  const Real residual = dot3(r->along, r->gap);
  const Real variance = cell_variance(other.point, noise) + cell_variance(own.point, noise) + 0.02f * leeway * leeway;
  r->weight = only_if(counts, CELL_WEIGHT * CAUCHY_WIDTH / (CAUCHY_WIDTH * variance + residual * residual));
  return 1;
}

// Adds to the four sums that start at POINTS.
FUNC void add_spread(Real *sum, Vec3 point, Real weight) {
  sum[0] += weight * point.x, sum[1] += weight * point.y, sum[2] += weight * point.z;
  sum[3] += weight * squared3(point);
}

FUNC void add_cell(Real *sum, CellResidual r) {
  add_twist_equation(sum, r.point, r.along, dot3(r.along, r.gap), r.weight);
  add_spread(sum + POINTS, r.point, r.weight);
}

// The Hessian that the cells would give as point-to-point pairs, times `relief`. Their own Hessian exceeds
// it in a direction if their mean squared slope against that direction exceeds `relief`.
FUNC void relief_threshold(Real *threshold, const Real *sum, float relief) {
  const Real weight = sum[LOWER(3, 3)] + sum[LOWER(4, 4)] + sum[LOWER(5, 5)];
  const Vec3 middle = scale3(vec3_at(sum + POINTS, 1), 1.0f / weight);
  UNROLLED(s, EQUATIONS) threshold[s] = real(0);
  UNROLLED(a, 3) {
    add_twist_equation(threshold, middle, axis3(a), real(0), relief * weight);
    threshold[LOWER(a, a)] += relief * (2.0f / 3.0f) * max(sum[SQUARES] - weight * squared3(middle), real(0));
  }
}

// Multiplies the equations by H / (H + threshold), where H is their Hessian. Directions in which H is well
// above the threshold keep their weight, and those well below it lose theirs.
FUNC void damp_weak_directions(Real *sum, const Real *threshold) {
  Real both[TRIANGLE(6)], damped[EQUATIONS];
  UNROLLED(i, TRIANGLE(6)) both[i] = sum[i] + threshold[i];
  const Truth is_definite = factor_ldlt(both, 6);
  UNROLLED(a, 6) {
    Real row[6];
    UNROLLED(k, 6) row[k] = sum[SYMMETRIC(a, k)];
    solve_ldlt(both, 6, row);
    UNROLLED(b, 7) if (b <= a || b == 6) {  // the gradient is stored as a seventh row
      Real total = real(0);
      UNROLLED(k, 6) total = fma(row[k], sum[SYMMETRIC(k, b)], total);
      damped[SYMMETRIC(a, b)] = total;
    }
  }
  UNROLLED(i, EQUATIONS) sum[i] = is_definite ? damped[i] : real(0);
}

// ICP is degenerate along a flat wall. A sensor bends the wall a little, and the same way in every frame, so
// ICP would hold back a camera that slides along it. Such directions are damped.
FUNC void damp_degenerate_directions(Real *sum) {
  if (!any_true(sum[SQUARES] > 0.0f)) return;
  Real threshold[EQUATIONS];
  relief_threshold(threshold, sum, LEAST_RELIEF);
  ROLLED for (int pass = 0; pass < 2; pass++) damp_weak_directions(sum, threshold);  // twice, for a sharper cut-off
}
