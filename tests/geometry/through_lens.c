// For each pixel and camera: its ray, where that projects to, and the projection's gradients there.
#include "geometry/camera.h"

KERNEL(through_lens)(GLOBAL const Camera *restrict cameras, GLOBAL const REAL *restrict xy, GLOBAL REAL *restrict out, int count) {
  FOR_TEAM(step, count / WIDTH) {
    const Vec3 ray = ray_of(cameras[TILE_X], load_reals(xy + step * WIDTH), load_reals(xy + count + step * WIDTH));
    Vec2 pixel;
    Vec3 of_x, of_y;
    const Truth is_seen = project_with_gradients(cameras[TILE_X], ray, &pixel, &of_x, &of_y);
    const Real results[11] = {ray.x, ray.y, ray.z, pixel.x, pixel.y, of_x.x, of_x.y, of_x.z, of_y.x, of_y.y, of_y.z};
    UNROLLED(k, 11) store_reals(out + (11 * TILE_X + k) * count + step * WIDTH, is_seen ? results[k] : NOT_A_NUMBER);
  }
}
