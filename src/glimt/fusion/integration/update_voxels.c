// Volumetric integration (Curless and Levoy 1996), with the projective distances of KinectFusion (Newcombe et al. 2011).
// Adds a prepared frame to the voxels of the blocks that it touches, or with a `sign` of -1 subtracts it.
// A team takes one block. Those from index `count` on are new: it clears them, and enters them in the table.
#define VECTORIZED 1
#include "fusion/integration/frame.h"

// Behind the surface a frame only guesses. Over this last share of the truncation distance its weight
// falls to 0 as a cube (after Bylow et al. 2013), so that a thin board's back does not push its front out.
#define FADING_SHARE 0.6f

FUNC void add_to(GLOBAL int *sums, Ints terms) { store_ints(sums, load_ints(sums) + terms); }

KERNEL(update_voxels)(GLOBAL const int *restrict planes, GLOBAL const Touch *restrict touches, GLOBAL int *table, int mask,
                      GLOBAL int *restrict coordinates, GLOBAL int *restrict distances, GLOBAL int *restrict colors, int count, int sign,
                      Sensor sensor, Placement placement) {
  const Touch touch = touches[TILE_X];
  const bool is_new = touch.block >= count;
  if (is_new && LANE == 0) {
    GLOBAL int *stored = coordinates + 3 * (i64)touch.block;
    stored[0] = touch.x, stored[1] = touch.y, stored[2] = touch.z;
    insert_block(table, mask, touch.block, touch.x, touch.y, touch.z);
  }
  const Camera camera = sensor.camera;
  const Motion to_camera = motion_at(placement.T_camera_grid);
  const int first_x = SIDE * (touch.x - placement.origin[0]), first_y = SIDE * (touch.y - placement.origin[1]);
  const int first_z = SIDE * (touch.z - placement.origin[2]), width = (int)camera.width;
  const i64 plane = (i64)width * (int)camera.height;
  const float per_truncation = 1.0f / sensor.truncation;

  FOR_TEAM(i, VOXELS / VECTOR) {
    const i64 distance_sums = 2 * VOXELS * (i64)touch.block + i * VECTOR, color_sums = 4 * VOXELS * (i64)touch.block + i * VECTOR;
    if (is_new) {
      UNROLLED(s, 2) store_ints(distances + distance_sums + s * VOXELS, splat_int(0));
      if (colors) UNROLLED(s, 4) store_ints(colors + color_sums + s * VOXELS, splat_int(0));
    }
    const Ints voxel = i * VECTOR + RAMP;
    const Vec3 in_grid = vec3(to_floats(first_x + (voxel & 7)), to_floats(first_y + (voxel >> 3 & 7)), to_floats(first_z + (voxel >> 6)));
    const Vec3 point = moved(to_camera, in_grid);
    Vec2 pixel;
    Truth is_seen = project(camera, point, &pixel) & (point.z > 0.0f);
    const Floats column = rint(pixel.x), row = rint(pixel.y);
    is_seen &= (column >= 0.0f) & (column < camera.width) & (row >= 0.0f) & (row < camera.height);
    const Ints index = to_ints(is_seen ? row : splat(0)) * width + to_ints(is_seen ? column : splat(0));
    const Floats nearest = bits_float(gathered(planes + DEPTH_PLANE * plane, index));
    is_seen &= (nearest > 0.0f) & (nearest - point.z > -sensor.truncation);
    if (!any_true(is_seen)) continue;

    // The slopes carry the depth from the pixel's centre to the voxel's own ray.
    const Floats slope_x = bits_float(gathered(planes + SLOPE_X_PLANE * plane, index));
    const Floats slope_y = bits_float(gathered(planes + SLOPE_Y_PLANE * plane, index));
    const Floats ahead = fma(slope_x, pixel.x - column, fma(slope_y, pixel.y - row, nearest - point.z));
    const Floats distance = is_seen ? min(max(ahead * per_truncation, splat(-1)), splat(1)) : splat(0);
    const Floats fade = min((distance + 1.0f) * (1.0f / FADING_SHARE), splat(1));
    const Ints look = gathered(planes + LOOK_PLANE * plane, index);
    const Floats faded = rint(to_floats(look >> WEIGHT_SHIFT & MOST_WEIGHT) * fade * fade * fade);
    const Floats weight = is_seen ? max(faded, splat(1)) : splat(0);
    add_to(distances + distance_sums, sign * to_ints(rint(weight * distance * DISTANCE_UNITS)));
    add_to(distances + distance_sums + VOXELS, sign * to_ints(weight));

    // A voxel far in front of the surface would take the colour of what lies behind it.
    const Truth takes_color = is_seen & (look < 0) & (distance < 1.0f);
    if (!any_true(takes_color)) continue;
    const Ints color_weight = takes_color ? sign * ((to_ints(weight) + 1) >> 1) : splat_int(0);
    UNROLLED(c, 3) add_to(colors + color_sums + c * VOXELS, color_weight * (look >> 8 * c & 255));
    add_to(colors + color_sums + 3 * VOXELS, color_weight);
  }
}
