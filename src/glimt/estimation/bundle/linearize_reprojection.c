// The equations of each observation's reprojection error, weighted for iteratively reweighted least squares.
// A team takes TILE observations, and costs[TILE_X] gets half the sum of their robust squared errors.
//
// Points from `scene_points` on are priors: fixed points where a photo's centre should be. Each "observation"
// of one holds an axis and a weight in place of a pixel.
#include "estimation/bundle/schur/equations.h"
#include "estimation/bundle/view.h"
#include "primitives/maths/losses.h"
#include "primitives/maths/team_sums.h"

// What a step pays for taking a point behind a camera: more than it could gain under the squared loss, and
// little under Cauchy's, where such a point is an outlier that should not hold up the rest.
#define UNSEEN_ERROR real(1e5)

// How a pixel changes with a term. `at` is its place without distortion, and r2 the squared length of that.
FUNC Vec2 term_gradient(int term, Camera c, Vec2 pixel, Vec2 at, Real r2, Vec2 by_k1) {
  if (term <= ASPECT) return vec2(term == FOCAL ? pixel.x - c.cx : 0, pixel.y - c.cy);
  if (term <= CENTER_Y) return vec2(term == CENTER_X, term == CENTER_Y);
  if (term <= K4) {
    const Real power = term == K1 ? 1 : term == K2 ? r2 : term == K3 ? r2 * r2 : r2 * r2 * r2;
    return vec2(by_k1.x * power, by_k1.y * power);
  }
  if (term == P1) return vec2(c.fx * 2 * at.x * at.y, c.fy * (r2 + 2 * at.y * at.y));
  if (term == P2) return vec2(c.fx * (r2 + 2 * at.x * at.x), c.fy * 2 * at.x * at.y);
  return vec2(0, 0);
}

FUNC void store_lens_columns(GLOBAL Equations *e, u64 terms, Camera c, Vec3 p, Vec2 pixel, Real weight) {
  // Where the point would be without distortion, for a focal length of 1.
  Real gain = 1 / p.z;
  if (c.model == FISHEYE) {
    const Real r = sqrt(p.x * p.x + p.y * p.y);
    gain = r > 0 ? arctangent(r, p.z) / r : gain;
  }
  const Vec2 at = vec2(gain * p.x, gain * p.y);
  const Real r2 = at.x * at.x + at.y * at.y;
  const Real radial = c.model == FISHEYE ? r2 : r2 / (1 + r2 * (c.k[3] + r2 * (c.k[4] + r2 * c.k[5])));
  UNROLLED(k, BLOCK - POSE) {
    const Vec2 gradient = term_gradient(TERM_AT(terms, k), c, pixel, at, r2, vec2(c.fx * at.x * radial, c.fy * at.y * radial));
    e->of_photo[0][POSE + k] = weight * gradient.x, e->of_photo[1][POSE + k] = weight * gradient.y;
  }
}

// For a residual that changes by dot(along, d) when the point moves by d, or the centre by -d.
FUNC void store_row(GLOBAL Equations *e, int row, Real residual, Vec3 along, Vec3 lever) {
  e->residual[row] = residual;
  store_vec3(e->of_point[row], 1, along);
  store_vec3(e->of_photo[row], 1, cross3(lever, along));
  store_vec3(e->of_photo[row] + 3, 1, scale3(along, -1));
}

FUNC void clear_equations(GLOBAL Equations *e) {
  UNROLLED(row, ROWS) {
    store_row(e, row, 0, zero3(), zero3());
    UNROLLED(k, BLOCK - POSE) e->of_photo[row][POSE + k] = 0;
  }
}

KERNEL(linearize_reprojection)(GLOBAL const View *restrict views, GLOBAL const REAL *restrict points, GLOBAL const int *restrict photo_of,
                               GLOBAL const int *restrict point_of, GLOBAL const REAL *restrict xy, GLOBAL Equations *restrict equations,
                               GLOBAL REAL *restrict costs, int count, int scene_points, u64 terms, int loss, REAL scale) {
  SHARED REAL strands[STRAND_SCRATCH(1)], total[1];
  const Real per_square = 1 / (scale * scale);
  FOR_STRANDS(strand) {
    Real cost = 0;
    const int first = TILE_X * TILE + strand;
    for (i64 i = first; i < min((TILE_X + 1) * TILE, count); i += STRANDS) {
      GLOBAL const View *view = views + photo_of[i];
      GLOBAL Equations *e = equations + i;
      const Vec3 lever = sub3(vec3_at(points + 3 * (i64)point_of[i], 1), vec3_at(view->center, 1));
      const Vec2 given = vec2(xy[2 * i], xy[2 * i + 1]);
      if (point_of[i] >= scene_points) {
        const Vec3 along = scale3(axis3((int)given.x), given.y);
        const Real residual = -dot3(along, lever);
        clear_equations(e);
        store_row(e, 0, residual, along, zero3());
        cost += residual * residual * per_square;
        continue;
      }

      const Camera camera = view->camera;
      const Mat3 rotation = mat3_at(view->rotation, 3);
      const Vec3 p = mat_vec(rotation, lever);
      Vec2 pixel;
      Vec3 of_x, of_y;
      const Truth is_seen = project_with_gradients(camera, p, &pixel, &of_x, &of_y);
      const Real dx = given.x - pixel.x, dy = given.y - pixel.y, squared = (dx * dx + dy * dy) * per_square;
      if (!is_seen || !is_finite(squared)) {
        clear_equations(e);
        cost += is_finite(p.z) ? robust_loss(loss, UNSEEN_ERROR * UNSEEN_ERROR * per_square) : NOT_A_NUMBER;
        continue;
      }
      const Real weight = sqrt(robust_weight(loss, squared));
      store_row(e, 0, weight * dx, scale3(vec_mat(of_x, rotation), weight), lever);
      store_row(e, 1, weight * dy, scale3(vec_mat(of_y, rotation), weight), lever);
      store_lens_columns(e, terms, camera, p, pixel, weight);
      cost += robust_loss(loss, squared);
    }
    store_strand(strands, strand, &cost, 1);
  }
  add_strands(total, strands, 1);
  if (LANE == 0) costs[TILE_X] = total[0] * scale * scale / 2;
}
