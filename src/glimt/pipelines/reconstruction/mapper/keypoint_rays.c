// The unit ray of every keypoint, in its camera's frame; NaN where the lens has none. Team (part, photo) takes every
// TILES_X-th stretch of that photo's keypoints, which run from starts[photo] to starts[photo + 1].
#define VECTORIZED 1
#include "geometry/camera.h"

KERNEL(keypoint_rays)(GLOBAL const float *restrict xy, GLOBAL const int *restrict starts, GLOBAL const Camera *restrict cameras,
                      GLOBAL float *restrict rays) {
  const Camera camera = cameras[TILE_Y];
  const int end = starts[TILE_Y + 1];
  for (int first = starts[TILE_Y] + (TILE_X * TEAM + LANE) * WIDTH; first < end; first += TILES_X * TEAM * WIDTH) {
    float x[WIDTH], y[WIDTH];
    UNROLLED(e, WIDTH) x[e] = xy[2 * (i64)min(first + e, end - 1)], y[e] = xy[2 * (i64)min(first + e, end - 1) + 1];
    const Vec3 ray = unit3(ray_of(camera, load_reals(x), load_reals(y)));
    for (int e = 0; e < min(WIDTH, end - first); e++) UNROLLED(k, 3) rays[3 * (i64)(first + e) + k] = real_at(component(ray, k), e);
  }
}
