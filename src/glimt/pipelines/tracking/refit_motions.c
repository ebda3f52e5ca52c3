// Joint refinement on feature matches and projective point-to-plane ICP (Chen and Medioni 1992; Henry et al. 2012).
// Refits each set's best motion from RANSAC to its matches, by robust Gauss-Newton steps in which every match
// has the covariance of its two points: narrow across their lines of sight, and long along them.
// Further steps, `icp_steps` of them, also lay the view's cells on the frame's, point to plane.
// It writes the link's motion, its information and its inliers; 0 inliers if there is no fit.
// A team takes the set of the slot of its number.
#include "estimation/ransac/fits.h"
#include "pipelines/tracking/link.h"
#include "primitives/maths/losses.h"

#define MATCH_STEPS 4
#define CELL_WEIGHT 16.0f  // a cell averages many pixels, but they share much of their error
#define RIM_BEND 8.0f  // sensors bend depth most at the image's rim: by 1 + this * tan(angle)^2
#define CAUCHY_WIDTH 6.0f  // the squared error, in variances, at which a weight has halved

#define LEAST_RELIEF 0.005f  // the mean squared slope that a sensor's own ripples could make

// After the equations come the matches' inliers, or the weighted sums of the cells' points and their squares.
enum { EQUATIONS = EQUATION_SUMS(6), INLIERS = EQUATIONS, POINTS = EQUATIONS, SQUARES = POINTS + 3 };

FUNC void add_match(float *sum, Motion m, GLOBAL const float *match, int pitch, float noise) {
  const Vec3 source = vec3_at(match + MATCH_SOURCE * pitch, pitch), target = vec3_at(match + MATCH_TARGET * pitch, pitch);
  const Vec3 point = moved(m, source), gap = sub3(point, target);
  const float share = dot3(gap, gap) / match[MATCH_SQUARED_THRESHOLD * pitch];
  if (!(share < 4.0f)) return;
  // The covariance is across * I + a a' + b b'. The rows of its inverse Cholesky factor whiten the gap.
  const float across = match[MATCH_VARIANCE * pitch];
  const Vec3 a = scale3(rotated(m, source), sqrt(depth_variance(source.z, noise)) / source.z);
  const Vec3 b = scale3(target, sqrt(depth_variance(target.z, noise)) / target.z);
  const Vec3 first = add3(scale3(a, a.x), scale3(b, b.x)), second = add3(scale3(a, a.y), scale3(b, b.y));
  const float ix = 1.0f / sqrt(across + first.x), yx = first.y * ix, zx = first.z * ix;
  const float iy = 1.0f / sqrt(across + second.y - yx * yx), zy = (second.z - zx * yx) * iy;
  const float iz = 1.0f / sqrt(max(across + a.z * a.z + b.z * b.z - zx * zx - zy * zy, across));
  const Vec3 u = vec3(ix, 0.0f, 0.0f), v = vec3(-yx * ix * iy, iy, 0.0f), w = scale3(vec3(-zx * ix - zy * v.x, -zy * iy, 1.0f), iz);
  const Vec3 error = vec3(dot3(u, gap), dot3(v, gap), dot3(w, gap));
  const float weight = robust_weight(CAUCHY_LOSS, squared3(error) / CAUCHY_WIDTH);
  add_twist_equation(sum, point, u, error.x, weight), add_twist_equation(sum, point, v, error.y, weight), add_twist_equation(sum, point, w, error.z, weight);
  sum[INLIERS] += share < 1.0f ? 1.0f : 0.0f;
}

FUNC float cell_variance(GLOBAL const float *cell, float noise) {
  const Vec3 p = vec3_at(cell + CELL_POINT, 1);
  const float bend = 1.0f + RIM_BEND * (p.x * p.x + p.y * p.y) / (p.z * p.z);
  return depth_variance(p.z, noise) * bend * bend;
}

FUNC void add_cell(float *sum, Motion m, GLOBAL const float *cell, Grid frame, float noise) {
  const Vec3 normal = rotated(m, vec3_at(cell + CELL_NORMAL, 1)), point = moved(m, vec3_at(cell + CELL_POINT, 1));
  GLOBAL const float *partner = dot3(normal, normal) > 0.0f ? cell_showing(frame, point) : 0;
  if (!partner) return;
  const Vec3 other_normal = vec3_at(partner + CELL_NORMAL, 1), gap = sub3(point, vec3_at(partner + CELL_POINT, 1));
  const float reach = depth_tolerance(point.z, noise);
  if (!(dot3(normal, other_normal) > 0.8f && dot3(gap, gap) < reach * reach)) return;
  const Vec3 along = unit3(add3(normal, other_normal));
  const float residual = dot3(along, gap), variance = cell_variance(partner, noise) + cell_variance(cell, noise);
  const float weight = CELL_WEIGHT * CAUCHY_WIDTH / (CAUCHY_WIDTH * variance + residual * residual);
  add_twist_equation(sum, point, along, residual, weight);
  sum[POINTS] += weight * point.x, sum[POINTS + 1] += weight * point.y, sum[POINTS + 2] += weight * point.z;
  sum[SQUARES] += weight * dot3(point, point);
}

// Multiplies the equations by H / (H + threshold), where H is their Hessian. Directions in which H is well
// above the threshold keep their weight, and those well below it lose theirs.
FUNC void damp_weak_directions(float *sum, const float *threshold) {
  float both[TRIANGLE(6)], damped[EQUATIONS];
  UNROLLED(i, TRIANGLE(6)) both[i] = sum[i] + threshold[i];
  const bool is_definite = factor_ldlt(both, 6);
  UNROLLED(a, 6) {
    float row[6];
    UNROLLED(k, 6) row[k] = sum[SYMMETRIC(a, k)];
    solve_ldlt(both, 6, row);
    UNROLLED(b, 7) if (b <= a || b == 6) {  // the gradient is stored as a seventh row
      float total = 0.0f;
      UNROLLED(k, 6) total = fma(row[k], sum[SYMMETRIC(k, b)], total);
      damped[SYMMETRIC(a, b)] = total;
    }
  }
  UNROLLED(i, EQUATIONS) sum[i] = is_definite ? damped[i] : 0.0f;
}

// ICP is degenerate along a flat wall. A sensor bends the wall a little, and the same way in every frame, so
// ICP would hold back a camera that slides along it. Such directions are damped. The threshold is the Hessian
// that the cells would give as point-to-point pairs, times LEAST_RELIEF.
FUNC void damp_degenerate_directions(float *sum) {
  const float weight = sum[LOWER(3, 3)] + sum[LOWER(4, 4)] + sum[LOWER(5, 5)];
  const Vec3 middle = scale3(vec3(sum[POINTS], sum[POINTS + 1], sum[POINTS + 2]), 1.0f / weight);
  float threshold[EQUATIONS];
  UNROLLED(s, EQUATIONS) threshold[s] = 0.0f;
  UNROLLED(a, 3) {
    add_twist_equation(threshold, middle, vec3(a == 0, a == 1, a == 2), 0.0f, LEAST_RELIEF * weight);
    threshold[LOWER(a, a)] += LEAST_RELIEF * (2.0f / 3.0f) * max(sum[SQUARES] - weight * dot3(middle, middle), 0.0f);
  }
  ROLLED for (int pass = 0; pass < 2; pass++) damp_weak_directions(sum, threshold);  // twice, for a sharper cut-off
}

KERNEL(refit_motions)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const Fit *restrict fits,
                      GLOBAL const float *restrict cells,
                      GLOBAL Link *restrict links, int slot, int pitch, int fewest, int columns, int rows, int icp_steps,
                      float noise, Calibration calibration) {
  SHARED float strands[STRAND_SCRATCH(SUMS)], of_matches[SUMS], of_cells[SUMS];
  const int count = counts[TILE_X];
  GLOBAL Link *link = links + TILE_X;
  GLOBAL const Fit *kept = fits + (i64)TILE_X * KEPT, *best = kept;
  for (int k = 1; k < KEPT; k++) best = kept[k].subset_score > best->subset_score ? kept + k : best;
  if (best->subset_score < fewest + 1) {  // a rough motion scores 2 for each of its own three pairs, and about 1 for others
    if (LANE == 0) link->inliers = 0.0f;
    return;
  }

  Motion m = motion_at(best->model);
  GLOBAL const float *matches = sets + (i64)TILE_X * MATCH_ROWS * pitch;
  const Grid view = grid_of(cells, TILE_X, columns, rows, calibration), frame = grid_of(cells, slot, columns, rows, calibration);
  float sum[SUMS];
  ROLLED for (int step = 0; step < MATCH_STEPS + icp_steps; step++) {
    FOR_STRANDS(strand) {
      clear_sums(sum, SUMS);
      ROLLED for (int i = strand; i < count; i += STRANDS) add_match(sum, m, matches + i, pitch, noise);
      store_strand(strands, strand, sum, SUMS);
    }
    add_strands(of_matches, strands, SUMS);
    FOR_STRANDS(strand) {
      clear_sums(sum, SUMS);
      ROLLED for (int i = strand; i < (step < MATCH_STEPS ? 0 : columns * rows); i += STRANDS)
        add_cell(sum, m, view.cells + i * CELL_FIELDS, frame, noise);
      store_strand(strands, strand, sum, SUMS);
    }
    add_strands(of_cells, strands, SUMS);
    UNROLLED(s, SUMS) sum[s] = of_cells[s];
    if (sum[SQUARES] > 0.0f) damp_degenerate_directions(sum);
    UNROLLED(s, EQUATIONS) sum[s] += of_matches[s];
    if (LANE == 0) UNROLLED(i, TRIANGLE(6)) link->information[i] = sum[i];
    float twist[6];
    if (gauss_newton_step(sum, 6, twist)) m = after_twist(m, twist);  // else a direction is open, and m stays
  }
  if (LANE != 0) return;
  store_motion(link->motion, m), link->inliers = of_matches[INLIERS];
}
