// Triangulates each point from its track, the observations tracks[point] to tracks[point + 1], some of which may
// be wrong. Pairs of rays propose points, the best is refined on the observations that agree with it, and those
// must then meet at an angle. A point that fails is NaN. A lane takes a point, and `rays` is its scratch.
#include "estimation/bundle/inverse_depth.h"
#include "estimation/bundle/view.h"

#define MOST_PAIRS 64
#define MOST_REFINEMENTS 12

typedef struct {
  GLOBAL const View *views;
  GLOBAL const int *photo_of;
  GLOBAL const REAL *xy;
  GLOBAL REAL *rays;
  int length;
} Track;

FUNC Vec3 center_of(Track t, int i) { return vec3_at(t.views[t.photo_of[i]].center, 1); }
FUNC Vec3 ray_at(Track t, int i) { return vec3_at(t.rays + 3 * (i64)i, 1); }

// Midway between two rays where they come closest. False if that is behind either, or they are parallel.
FUNC bool midpoint(Track t, int i, int j, Vec3 *point) {
  const Vec3 a = ray_at(t, i), b = ray_at(t, j), baseline = sub3(center_of(t, j), center_of(t, i)), normal = cross3(a, b);
  const Real along_a = triple_product(normal, baseline, b) / squared3(normal), along_b = triple_product(normal, baseline, a) / squared3(normal);
  *point = add_scaled3(center_of(t, i), real(0.5), add_scaled3(add_scaled3(baseline, along_a, a), along_b, b));
  return along_a > 0 && along_b > 0 && is_finite(along_a + along_b);
}

// About the squared error in pixels, without the lens.
FUNC Real rough_error(Track t, int i, Vec3 point) {
  const Real focal = t.views[t.photo_of[i]].camera.fx;
  return focal * focal * squared3(sub3(unit3(sub3(point, center_of(t, i))), ray_at(t, i)));
}

// The point with the least truncated errors among those that pairs propose, or NaN. A short track tries all
// its pairs, the furthest apart in the track first; a long one draws them.
FUNC Vec3 best_proposal(Track t, Real limit) {
  const int n = t.length, all = n < MOST_PAIRS ? n * (n - 1) / 2 : LARGEST_INT;
  Vec3 best = vec3(NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER), point;
  Real least = INFINITE, failure_chance = 1, bad_pair_chance = 1;
  int i = 0, gap = n - 1;
  u32 random = 1;
  for (int tried = 0; tried < min(all, MOST_PAIRS) && failure_chance > real(1e-4); tried++) {
    if (midpoint(t, i, (i + gap) % n, &point)) {
      Real score = 0, agreeing = 0;
      for (int k = 0; k < n; k++) {
        const Real error = rough_error(t, k, point);
        score += error < limit ? error : limit, agreeing += error < limit;
      }
      if (score < least) least = score, best = point, bad_pair_chance = 1 - agreeing * (agreeing - 1) / ((Real)n * (n - 1));
    }
    failure_chance *= bad_pair_chance;
    if (all > MOST_PAIRS) {
      random = random * 1664525u + 1013904223u, i = (int)((u64)random * n >> 32);
      random = random * 1664525u + 1013904223u, gap = 1 + (int)((u64)random * (n - 1) >> 32);
    } else if (++i + gap == n) {
      i = 0, gap--;
    }
  }
  return best;
}

// Marks the observations whose squared error is within `limit`, and sums their normal equations.
FUNC void gather_inliers(Track t, Vec3 point, Real limit, GLOBAL const int *source, GLOBAL u8 *is_inlier, Real *sums) {
  UNROLLED(k, EQUATION_SUMS(3)) sums[k] = 0;
  for (int i = 0; i < t.length; i++) {
    GLOBAL const View *view = t.views + t.photo_of[i];
    const Mat3 rotation = mat3_at(view->rotation, 3);
    Vec2 pixel;
    Vec3 of_x, of_y;
    const Truth is_seen = project_with_gradients(view->camera, mat_vec(rotation, sub3(point, center_of(t, i))), &pixel, &of_x, &of_y);
    const Real dx = pixel.x - t.xy[2 * (i64)i], dy = pixel.y - t.xy[2 * (i64)i + 1];
    if (!(is_inlier[source[i]] = is_seen && dx * dx + dy * dy <= limit)) continue;
    const Vec3 x = vec_mat(of_x, rotation), y = vec_mat(of_y, rotation);
    const Real row_x[3] = {x.x, x.y, x.z}, row_y[3] = {y.x, y.y, y.z};
    add_equation(sums, 3, row_x, dx, 1), add_equation(sums, 3, row_y, dy, 1);
  }
}

// Whether the lines from two inliers' photos cross at the point with more than this sine.
FUNC bool has_parallax(Track t, Vec3 point, Real sine, GLOBAL const int *source, GLOBAL const u8 *is_inlier) {
  for (int i = 0; i < t.length; i++) {
    if (!is_inlier[source[i]]) continue;
    const Vec3 line = unit3(sub3(point, center_of(t, i)));
    Real widest = 0;
    for (int j = t.length - 1; j > i; j--) {
      if (is_inlier[source[j]]) widest = max(widest, length3(cross3(line, unit3(sub3(point, center_of(t, j))))));
      if (widest > sine) return 1;
    }
    if (2 * widest <= sine) return 0;  // the rest are all within half the angle of this one
  }
  return 0;
}

KERNEL(triangulate_tracks)(GLOBAL const View *restrict views, GLOBAL const int *restrict tracks, GLOBAL const int *restrict photo_of,
                           GLOBAL const int *restrict source, GLOBAL const REAL *restrict xy, GLOBAL REAL *restrict rays,
                           GLOBAL REAL *restrict points, GLOBAL u8 *restrict is_inlier, int count, REAL max_error, REAL least_sine) {
  FOR_X(k, min(TILE, count - TILE_X * TILE)) {
    const i64 index = TILE_X * TILE + k, first = tracks[index];
    const Track t = {views, photo_of + first, xy + 2 * first, rays + 3 * first, tracks[index + 1] - (int)first};
    for (i64 i = 0; i < t.length; i++) {
      GLOBAL const View *view = views + t.photo_of[i];
      store_vec3(t.rays + 3 * i, 1, unit3(vec_mat(ray_of(view->camera, t.xy[2 * i], t.xy[2 * i + 1]), mat3_at(view->rotation, 3))));
    }

    // Gauss-Newton. A proposal is rough, so the first step takes in more. The last pass only marks the inliers.
    const Real limit = max_error * max_error;
    Vec3 point = best_proposal(t, limit);
    bool is_last = 0;
    for (int pass = 0;; pass++) {
      Real sums[EQUATION_SUMS(3)], step[3];
      gather_inliers(t, point, pass ? limit : 4 * limit, source + first, is_inlier, sums);
      const Vec3 slope = vec3_at(sums + TRIANGLE(3), 1);
      if (is_last) break;
      if (!gauss_newton_step(sums, 3, step)) {
        is_last = 1;
        continue;
      }
      is_last = pass == MOST_REFINEMENTS || (pass && -dot3(slope, vec3_at(step, 1)) < real(1e-4));  // square pixels gained
      point = add3(point, step_by_inverse_depth(sub3(point, center_of(t, 0)), vec3_at(step, 1)));
    }

    if (!has_parallax(t, point, least_sine, source + first, is_inlier)) {
      point = vec3(NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER);
      for (int i = 0; i < t.length; i++) is_inlier[source[first + i]] = 0;
    }
    store_vec3(points + 3 * index, 1, point);
  }
}
