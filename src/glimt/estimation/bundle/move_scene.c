// Takes a step of bundle adjustment. Item i is both photo i and point i, and a team takes TILE of them.
#include "estimation/bundle/inverse_depth.h"
#include "estimation/bundle/view.h"

FUNC void move_term(GLOBAL Camera *c, int term, Real step) {
  const Real gain = max(1 + step, real(0.1));  // focal lengths stay positive
  c->fx *= term == FOCAL ? gain : 1, c->fy *= term <= ASPECT ? gain : 1;
  if (term == CENTER_X) c->cx += step;
  if (term == CENTER_Y) c->cy += step;
  if (term >= K1 && term <= K4) c->k[term - K1] += step;
  if (term == P1 || term == P2) c->p[term - P1] += step;
}

KERNEL(move_scene)(GLOBAL const View *restrict views, GLOBAL const REAL *restrict points, GLOBAL const REAL *restrict photo_steps,
                   GLOBAL const REAL *restrict point_steps, GLOBAL const int *restrict tracks, GLOBAL const int *restrict photo_of,
                   GLOBAL const u8 *restrict is_fixed, GLOBAL View *restrict moved_views, GLOBAL REAL *restrict moved_points, int photo_count,
                   int point_count, int block, u64 terms) {
  FOR_X(k, min(TILE, photo_count - TILE_X * TILE)) {
    const i64 i = TILE_X * TILE + k;
    GLOBAL const REAL *step = photo_steps + i * block;
    GLOBAL View *moved = moved_views + i;
    store_mat3(moved->rotation, 3, mat_mat(mat3_at(views[i].rotation, 3), small_rotation(vec3_at(step, 1))));
    store_vec3(moved->center, 1, add3(vec3_at(views[i].center, 1), vec3_at(step + 3, 1)));
    moved->camera = views[i].camera;
    for (int j = POSE; j < block; j++) move_term(&moved->camera, TERM_AT(terms, j - POSE), step[j]);
  }
  FOR_X(k, min(TILE, point_count - TILE_X * TILE)) {
    const i64 i = TILE_X * TILE + k;
    Vec3 point = vec3_at(points + 3 * i, 1);
    if (!is_fixed[i] && tracks[i] < tracks[i + 1]) {
      const i64 photo = photo_of[tracks[i]];
      const Vec3 shift = vec3_at(photo_steps + photo * block + 3, 1), lever = sub3(point, vec3_at(views[photo].center, 1));
      point = add3(point, add3(shift, step_by_inverse_depth(lever, sub3(vec3_at(point_steps + 3 * i, 1), shift))));
    }
    store_vec3(moved_points + 3 * i, 1, point);
  }
}
