// Takes a step of global positioning. Item i is both photo i and point i, and a team takes TILE of them.
#include "estimation/bundle/inverse_depth.h"

KERNEL(move_positions)(GLOBAL const REAL *restrict centers, GLOBAL const REAL *restrict points, GLOBAL const REAL *restrict photo_steps,
                       GLOBAL const REAL *restrict point_steps, GLOBAL const int *restrict tracks, GLOBAL const int *restrict photo_of,
                       GLOBAL REAL *restrict moved_centers, GLOBAL REAL *restrict moved_points, int photo_count, int point_count, int is_linear) {
  FOR_X(k, min(TILE, photo_count - TILE_X * TILE)) {
    const i64 at = 3 * (i64)(TILE_X * TILE + k);
    store_vec3(moved_centers + at, 1, add3(vec3_at(centers + at, 1), vec3_at(photo_steps + at, 1)));
  }
  FOR_X(k, min(TILE, point_count - TILE_X * TILE)) {
    const i64 i = TILE_X * TILE + k;
    const Vec3 point = vec3_at(points + 3 * i, 1);
    Vec3 step = vec3_at(point_steps + 3 * i, 1);
    if (!is_linear && tracks[i] < tracks[i + 1]) {
      const i64 at = 3 * (i64)photo_of[tracks[i]];
      const Vec3 shift = vec3_at(photo_steps + at, 1);
      step = add3(shift, step_by_inverse_depth(sub3(point, vec3_at(centers + at, 1)), sub3(step, shift)));
    }
    store_vec3(moved_points + 3 * i, 1, add3(point, step));
  }
}
