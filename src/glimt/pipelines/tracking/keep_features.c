// Back-projection of features, with their uncertainty.
// Copies a frame's descriptors to its slot, and lifts its features to points in the camera's frame.
// A team takes TILE features.
#include "pipelines/tracking/view.h"

// A feature's place is uncertain by so many pixels, and by a share of its scale. Blur, a rolling shutter
// and the lag between colour and depth add an angle, which is usually the most.
#define PIXEL_NOISE 0.5f
#define SCALE_NOISE 0.25f
#define ANGLE_NOISE 0.0035f

KERNEL(keep_features)(GLOBAL const u32 *restrict descriptors, GLOBAL const float *restrict xy, GLOBAL const float *restrict scale,
                      GLOBAL const float *restrict depth, GLOBAL u32 *restrict kept_descriptors, GLOBAL float *restrict features,
                      int count, Calibration calibration) {
  const Camera camera = calibration.camera;
  const Alignment alignment = calibration.alignment;
  const int first = TILE_X * TILE, here = min(TILE, count - first);
  FOR_TEAM(word, 32 * here) kept_descriptors[32 * first + word] = descriptors[32 * first + word];
  FOR_TEAM(j, here) {
    const int i = first + j;
    const float blur = SCALE_NOISE * scale[i], pixels = (PIXEL_NOISE * PIXEL_NOISE + blur * blur) / (camera.fx * camera.fx);
    const Vec2 at = in_depth(alignment, camera, xy[2 * i], xy[2 * i + 1], 1.0f / depth[i]);
    store_vec3(features + i * FEATURE_FIELDS + FEATURE_POINT, 1, unproject(camera, at.x, at.y, depth[i]));
    features[i * FEATURE_FIELDS + FEATURE_VARIANCE] = depth[i] * depth[i] * (pixels + ANGLE_NOISE * ANGLE_NOISE);
  }
}
