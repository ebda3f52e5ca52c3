// Back-projection of features, with their uncertainty.
// Copies SIFT's descriptors to the frame's view, and lifts its features to points in the depth camera's frame.
// `depth` is their z in the colour camera's. There are `found[0]` features, but at most `room`. A team takes TILE of them.
#include "pipelines/tracking/sensor/rig.h"
#include "pipelines/tracking/views/view.h"

// A feature's place is uncertain by so many pixels, and by a share of its scale. Blur, a rolling shutter
// and the lag between colour and depth add an angle, which is usually the most.
#define PIXEL_NOISE 0.5f
#define SCALE_NOISE 0.25f
#define ANGLE_NOISE 0.0035f

KERNEL(keep_features)(GLOBAL const u32 *restrict descriptors, GLOBAL const float *restrict xy, GLOBAL const float *restrict scale,
                      GLOBAL const float *restrict depth, GLOBAL const int *restrict found, GLOBAL u32 *restrict kept_descriptors,
                      GLOBAL float *restrict features, GLOBAL int *restrict kept_count, int room, Rig rig) {
  const int count = min(found[0], room), first = TILE_X * TILE, here = min(TILE, count - first);
  if (TILE_X == 0 && LANE == 0) kept_count[0] = count;
  FOR_TEAM(word, 32 * here) kept_descriptors[32 * first + word] = descriptors[32 * first + word];
  FOR_TEAM(j, here) {
    const int i = first + j;
    const float blur = SCALE_NOISE * scale[i], pixels = (PIXEL_NOISE * PIXEL_NOISE + blur * blur) / (rig.color.fx * rig.color.fx);
    const Vec3 point = moved_back(motion_at(rig.offset), unproject(rig.color, xy[2 * i], xy[2 * i + 1], depth[i]));
    store_vec3(features + i * FEATURE_FIELDS + FEATURE_POINT, 1, point);
    features[i * FEATURE_FIELDS + FEATURE_VARIANCE] = depth[i] * depth[i] * (pixels + ANGLE_NOISE * ANGLE_NOISE);
  }
}
