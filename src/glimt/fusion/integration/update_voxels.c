// Volumetric integration (Curless and Levoy 1996), with the projective distances of KinectFusion (Newcombe et al. 2011).
// Adds a surveyed frame to the voxels of the blocks that it touches, or with a `sign` of -1 subtracts it.
// A team takes one block. Those from index `count` on are new: it clears them, and enters them in the table.
// The teams also put `seen` and `counters` back to zeros, for the next survey.
#define VECTORIZED 1
#include "fusion/integration/frame.h"
#include "fusion/integration/readings.h"

// Behind the surface a frame only guesses. Over this last share of the truncation distance its weight
// falls to 0 as a cube (after Bylow et al. 2013), so that a thin board's back does not push its front out.
#define FADING_SHARE 0.6f
// In front the weight falls likewise, or errors in the poses would wear thin things away. It stops at the cube
// of this, a third, so that what has moved is still erased.
#define LEAST_FADE_IN_FRONT 0.7f

FUNC void add_to(GLOBAL int *sums, Ints terms) { store_ints(sums, load_ints(sums) + terms); }

KERNEL(update_voxels)(GLOBAL const Reading *restrict readings, GLOBAL const Touch *restrict touches, GLOBAL u32 *restrict seen,
                      GLOBAL int *restrict counters, GLOBAL int *table, int mask, GLOBAL int *restrict coordinates,
                      GLOBAL int *restrict distances, GLOBAL int *restrict colors, int count, int sign, Sensor sensor, Placement placement) {
  const Touch touch = touches[TILE_X];
  const bool is_new = touch.block >= count;
  if (TILE_X == 0) FOR_TEAM(i, COUNTERS) counters[i] = 0;
  if (LANE == 0) seen[touch.slot] = 0;
  if (is_new && LANE == 0) {
    GLOBAL int *stored = coordinates + 3 * (i64)touch.block;
    stored[0] = touch.x, stored[1] = touch.y, stored[2] = touch.z;
    insert_block(table, mask, touch.block, touch.x, touch.y, touch.z);
  }
  const Camera camera = sensor.camera;
  const Motion to_camera = motion_at(placement.T_camera_grid);
  const int first_x = SIDE * (touch.x - placement.origin[0]), first_y = SIDE * (touch.y - placement.origin[1]);
  const int first_z = SIDE * (touch.z - placement.origin[2]);
  const float per_truncation = 1.0f / sensor.truncation;

  FOR_TEAM(i, VOXELS / VECTOR) {
    const i64 address = (i64)touch.block * VOXELS + i * VECTOR;
    const i64 distance_sums = first_sum(address, DISTANCE_SUMS), color_sums = first_sum(address, COLOR_SUMS);
    if (is_new) {
      UNROLLED(s, DISTANCE_SUMS) store_ints(distances + distance_sums + s * VOXELS, splat_int(0));
      if (colors) UNROLLED(s, COLOR_SUMS) store_ints(colors + color_sums + s * VOXELS, splat_int(0));
    }
    const Ints voxel = i * VECTOR + RAMP;
    const Vec3 in_grid = vec3(to_floats(first_x + (voxel & 7)), to_floats(first_y + (voxel >> 3 & 7)), to_floats(first_z + (voxel >> 6)));
    const Vec3 point = moved(to_camera, in_grid);
    Vec2 pixel;
    Truth is_seen = project(camera, point, &pixel) & (point.z > 0.0f);
    const Floats column = rint(pixel.x), row = rint(pixel.y);
    is_seen &= (column >= 0.0f) & (column < camera.width) & (row >= 0.0f) & (row < camera.height);
    const Ints index = to_ints(is_seen ? row : splat(0)) * (int)camera.width + to_ints(is_seen ? column : splat(0));
    const Readings nearest = readings_at(readings, index);
    is_seen &= (nearest.z > 0.0f) & (nearest.z - point.z > -sensor.truncation);
    if (!any_true(is_seen)) continue;

    // The slopes carry the depth from the pixel's centre to the voxel's own ray.
    const Floats ahead = fma(nearest.slope_x, pixel.x - column, fma(nearest.slope_y, pixel.y - row, nearest.z - point.z));
    const Floats distance = is_seen ? min(max(ahead * per_truncation, splat(-1)), splat(1)) : splat(0);
    const Floats least_fade = distance > 0.0f ? splat(LEAST_FADE_IN_FRONT) : splat(0);
    const Floats fade = min(max((1.0f - fabs(distance)) * (1.0f / FADING_SHARE), least_fade), splat(1));
    const Floats faded = rint(to_floats(nearest.look >> WEIGHT_SHIFT & MOST_WEIGHT) * fade * fade * fade);
    const Floats weight = is_seen ? max(faded, splat(1)) : splat(0);
    add_to(distances + distance_sums, sign * to_ints(rint(weight * distance * DISTANCE_UNITS)));
    add_to(distances + distance_sums + VOXELS, sign * to_ints(weight));

    // A voxel far in front of the surface would take the colour of what lies behind it.
    const Truth takes_color = is_seen & (nearest.look < 0) & (distance < 1.0f);
    if (!any_true(takes_color)) continue;
    const Ints color_weight = takes_color ? sign * ((to_ints(weight) + 1) >> 1) : splat_int(0);  // halved, to keep a term under 2^14
    UNROLLED(c, 3) add_to(colors + color_sums + c * VOXELS, color_weight * (nearest.look >> 8 * c & 255));
    add_to(colors + color_sums + 3 * VOXELS, color_weight);
  }
}
