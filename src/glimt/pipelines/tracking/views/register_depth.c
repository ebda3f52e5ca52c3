// Depth-to-colour registration, by inverse warping.
// The z that the colour camera would have measured, in an image of its view with width x height pixels; 0 for none.
// Where to look depends on the depth found there, so a lane follows that a few times, and gives up unless it settles.
// A team makes TEAM_Y rows of TILE_W pixels.
#define VECTORIZED 1
#include "pipelines/tracking/sensor/rig.h"

#define ATTEMPTS 3
#define FIRST_NEARNESS 0.5f  // an inverse depth; after a hole comes the next guess, nearer by 1

// 0 outside the image.
FUNC Real reading_at(GLOBAL const float *depth, Camera camera, Vec2 pixel, Truth is_seen) {
  const Real x = rint(pixel.x), y = rint(pixel.y);
  const Truth is_inside = is_seen & (x >= 0.0f) & (x < camera.width) & (y >= 0.0f) & (y < camera.height);
  const Ints index = to_ints(is_inside ? y : real(0)) * (int)camera.width + to_ints(is_inside ? x : real(0));
  Real found;
  UNROLLED(k, WIDTH) real_at(found, k) = depth[element(index, k)];
  return is_inside ? found : real(0);
}

KERNEL(register_depth)(GLOBAL const float *restrict depth, GLOBAL float *restrict registered, int width, int height, Rig rig) {
  const int y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  const Motion offset = motion_at(rig.offset);
  const Vec3 origin = moved_back(offset, zero3());
  const Real parallax = length3(origin) * rig.depth.fx;  // pixels for a unit of nearness
  FOR_X(i, TILE_W / WIDTH) {
    const int x = TILE_X * TILE_W + i * WIDTH;
    if (x >= width) break;
    const Real column = (to_floats(x + RAMP) + 0.5f) * (rig.color.width / width) - 0.5f;
    const Real row = real((y + 0.5f) * (rig.color.height / height) - 0.5f);
    // At z = 1 / nearness, the pixel's point lies in the direction ray + nearness * origin from the depth camera.
    const Vec3 ray = vec_mat(unproject(rig.color, column, row, real(1)), offset.rotation);
    Real nearness = real(FIRST_NEARNESS), z = real(0);
    ROLLED for (int attempt = 0; attempt < ATTEMPTS && any_true(z == 0.0f); attempt++) {
      Vec2 pixel;
      const Truth is_seen = project(rig.depth, add_scaled3(ray, nearness, origin), &pixel);
      const Real seen = reading_at(depth, rig.depth, pixel, is_seen), next = ray.z / (seen - origin.z);
      const Truth is_reading = (seen > 0.0f) & (next > 0.0f);
      z = (z == 0.0f) & is_reading & (fabs(next - nearness) * parallax <= 0.5f) ? 1.0f / next : z;
      nearness = is_reading ? next : nearness + 1.0f;
    }
    GLOBAL float *out = registered + (i64)y * width + x;
    if (x + WIDTH <= width) store_reals(out, z);
    else for (int k = 0; k < width - x; k++) out[k] = real_at(z, k);
  }
}
