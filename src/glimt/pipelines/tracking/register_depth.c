// Depth-to-colour registration, by inverse warping.
// The depth as the colour camera would have seen it, at the same size, with 0 for none. Where to look
// depends on the depth found there, so a lane follows that a few times, and gives up unless it settles.
// A team makes TEAM_Y rows of TILE_W pixels.
#include "pipelines/tracking/alignment.h"

KERNEL(register_depth)(GLOBAL const float *restrict depth, GLOBAL float *restrict registered, int width, int height, Calibration calibration) {
  const Camera camera = calibration.camera;
  const Alignment alignment = calibration.alignment;
  const int y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  const Vec2 left = in_depth(alignment, camera, resized(0.0f, width, camera.width), resized(y, height, camera.height), 0.0f);
  const float row = rint(resized(left.y, camera.height, height)), start = resized(left.x, camera.width, width);
  const float step = 1.0f / alignment.zoom, parallax = alignment.parallax * step * width / camera.width;
  FOR_X(i, min(TILE_W, width - TILE_X * TILE_W)) {
    const int x = TILE_X * TILE_W + i;
    float z = 0.0f, shift = 0.5f * parallax;
    for (int attempt = 0; attempt < 3 && row >= 0.0f && row < height; attempt++) {
      const float column = rint(start + x * step - shift);
      const float seen = column >= 0.0f && column < width ? depth[(i64)row * width + (int)column] : 0.0f;
      if (seen == 0.0f) break;
      const float before = shift;
      shift = parallax / seen;
      if (fabs(shift - before) <= 0.5f) {
        z = seen;
        break;
      }
    }
    registered[(i64)y * width + x] = z;
  }
}
