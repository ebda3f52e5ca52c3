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

#define PER_LANE (VOXELS / VECTOR / TEAM)

// Where a voxel lies in the depth image: the nearest pixel, and the rest of the way. Out of view, z is infinite.
typedef struct { Ints index; Floats right, down, z; } Projection;

FUNC Projection projected(Camera camera, Vec3 point) {
  Vec2 pixel;
  Truth is_seen = project(camera, point, &pixel) & (point.z > 0.0f);
  const Floats column = rint(pixel.x), row = rint(pixel.y);
  is_seen &= (column >= 0.0f) & (column < camera.width) & (row >= 0.0f) & (row < camera.height);
  const Ints index = to_ints(is_seen ? row : splat(0)) * (int)camera.width + to_ints(is_seen ? column : splat(0));
  const Projection found = {index, pixel.x - column, pixel.y - row, is_seen ? point.z : INFINITE};
  return found;
}

// What a frame says of a voxel. The weight is 0 if it does not see it.
typedef struct { Floats distance, weight; Ints look; } Observation;

FUNC Observation observed(Readings nearest, Projection voxel, float truncation) {
  const Truth is_seen = (nearest.z > 0.0f) & (nearest.z - voxel.z > -truncation);
  // The slopes carry the depth from the pixel's centre to the voxel's own ray.
  const Floats ahead = fma(nearest.slope_x, voxel.right, fma(nearest.slope_y, voxel.down, nearest.z - voxel.z));
  const Floats distance = is_seen ? min(max(ahead * (1.0f / truncation), splat(-1)), splat(1)) : splat(0);
  const Floats least_fade = distance > 0.0f ? splat(LEAST_FADE_IN_FRONT) : splat(0);
  const Floats fade = min(max((1.0f - fabs(distance)) * (1.0f / FADING_SHARE), least_fade), splat(1));
  const Floats faded = rint(to_floats(nearest.look >> WEIGHT_SHIFT & MOST_WEIGHT) * fade * fade * fade);
  const Observation said = {distance, is_seen ? max(faded, splat(1)) : splat(0), nearest.look};
  return said;
}

FUNC void add_to(GLOBAL int *sums, Ints terms) { store_ints(sums, load_ints(sums) + terms); }

FUNC void add_observation(GLOBAL int *distances, GLOBAL int *colors, i64 address, Observation said, int sign) {
  if (!any_true(said.weight > 0.0f)) return;
  GLOBAL int *sums = distances + first_sum(address, DISTANCE_SUMS);
  add_to(sums, sign * to_ints(rint(said.weight * said.distance * DISTANCE_UNITS)));
  add_to(sums + VOXELS, sign * to_ints(said.weight));

  // A voxel far in front of the surface would take the colour of what lies behind it.
  const Truth takes_color = (said.weight > 0.0f) & (said.look < 0) & (said.distance < 1.0f);
  if (!any_true(takes_color)) return;
  const Ints weight = takes_color ? sign * ((to_ints(said.weight) + 1) >> 1) : splat_int(0);  // halved, to keep a term under 2^14
  sums = colors + first_sum(address, COLOR_SUMS);
  UNROLLED(c, 3) add_to(sums + c * VOXELS, weight * (said.look >> 8 * c & 255));
  add_to(sums + 3 * VOXELS, weight);
}

// The CPU asks for a voxel's sums a pass before it needs them. A GPU has other lanes to run meanwhile.
FUNC void prefetch_sums(GLOBAL const int *array, i64 address, int sums) {
#if VECTOR > 1
  UNROLLED(s, sums) __builtin_prefetch(array + first_sum(address, sums) + s * VOXELS, 1);
#endif
}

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
  const Camera camera = specialized(sensor.camera);
  const Motion to_camera = motion_at(placement.T_camera_grid);
  const int first_x = SIDE * (touch.x - placement.origin[0]), first_y = SIDE * (touch.y - placement.origin[1]);
  const int first_z = SIDE * (touch.z - placement.origin[2]);
  const i64 first = (i64)touch.block * VOXELS + LANE * VECTOR;

  // Three passes, so that the loads of each overlap.
  Projection projections[PER_LANE];
  for (int k = 0; k < PER_LANE; k++) {
    const Ints voxel = (k * TEAM + LANE) * VECTOR + RAMP;
    const Vec3 in_grid = vec3(to_floats(first_x + (voxel & 7)), to_floats(first_y + (voxel >> 3 & 7)), to_floats(first_z + (voxel >> 6)));
    projections[k] = projected(camera, moved(to_camera, in_grid));
    prefetch_sums(distances, first + k * TEAM * VECTOR, DISTANCE_SUMS);
  }
  Observation observations[PER_LANE];
  for (int k = 0; k < PER_LANE; k++) {
    observations[k] = observed(readings_at(readings, &projections[k].index), projections[k], sensor.truncation);
    if (colors) prefetch_sums(colors, first + k * TEAM * VECTOR, COLOR_SUMS);
  }
  for (int k = 0; k < PER_LANE; k++) {
    const i64 address = first + k * TEAM * VECTOR;
    if (is_new) UNROLLED(s, DISTANCE_SUMS) store_ints(distances + first_sum(address, DISTANCE_SUMS) + s * VOXELS, splat_int(0));
    if (is_new && colors) UNROLLED(s, COLOR_SUMS) store_ints(colors + first_sum(address, COLOR_SUMS) + s * VOXELS, splat_int(0));
    add_observation(distances, colors, address, observations[k], sign);
  }
}
