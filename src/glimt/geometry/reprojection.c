// errors[i] is the distance in pixels from observation i to where its point projects, or infinity if its
// camera cannot see the point. Poses are 4 x 4, world to camera. A team takes TILE observations.
#include "geometry/camera.h"
#include "geometry/motion.h"

KERNEL(reprojection_errors)(GLOBAL const Camera *restrict cameras, GLOBAL const int *restrict camera_of, GLOBAL const REAL *restrict poses,
                            GLOBAL const REAL *restrict points, GLOBAL const int *restrict photo_of, GLOBAL const int *restrict point_of,
                            GLOBAL const REAL *restrict xy, GLOBAL REAL *restrict errors, int count) {
  const int first = TILE_X * TILE;
  FOR_X(k, min(TILE, count - first)) {
    const i64 i = first + k, photo = photo_of[i], point = point_of[i];
    Vec2 pixel;
    const Truth is_seen = project(cameras[camera_of[photo]], moved(motion_at(poses + 16 * photo), vec3_at(points + 3 * point, 1)), &pixel);
    const Real dx = pixel.x - xy[2 * i], dy = pixel.y - xy[2 * i + 1];
    errors[i] = is_seen ? sqrt(dx * dx + dy * dy) : INFINITE;
  }
}
