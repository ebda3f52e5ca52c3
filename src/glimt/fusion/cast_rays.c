// Ray casting of the distance field, as in KinectFusion (Newcombe et al. 2011). Finds where each pixel's ray first
// passes from outside to inside, and writes z, the unit normal in the world's axes, and the colour; zeros if nowhere.
// A lane follows one ray, in the grid of placement.h. A team makes TILE_H rows of TILE_W pixels.
#include "fusion/blocks.h"
#include "fusion/placement.h"
#include "geometry/camera.h"
#include "geometry/motion.h"

#define REFINEMENTS 2
#define LONGEST_RAY 524288.0f  // voxels; further on, float32 could not tell a ray's samples apart
#define NEAR_SURFACE 2.0f  // voxels; further out, the nearest voxel's distance serves for a step

typedef struct {
  Camera camera;
  float low[3], high[3];    // the corners of a box around all blocks, in the grid
  float nearest, furthest;  // in metres
  float truncation;         // in voxels
} Viewpoint;

// The volume, and the block that the lane looked up last.
typedef struct {
  GLOBAL const int *table, *coordinates, *distances;
  int mask, origin_x, origin_y, origin_z;
  int x, y, z, block;
} Cursor;

// The index of a voxel's block, or -1.
FUNC int search(const Cursor *c, int x, int y, int z) {
  return find_block(c->table, c->mask, c->coordinates, c->origin_x + (x >> 3), c->origin_y + (y >> 3), c->origin_z + (z >> 3));
}

FUNC int block_of(Cursor *c, int x, int y, int z) {
  if (x >> 3 != c->x || y >> 3 != c->y || z >> 3 != c->z) c->x = x >> 3, c->y = y >> 3, c->z = z >> 3, c->block = search(c, x, y, z);
  return c->block;
}

// The eight voxels from (x, y, z) on. They mostly share a block, which one search then finds.
FUNC void find_corners(Cursor *c, int x, int y, int z, i64 *addresses) {
  const int crossings = ((x & 7) == 7) | ((y & 7) == 7) << 1 | ((z & 7) == 7) << 2;
  int blocks[8];
  blocks[0] = block_of(c, x, y, z);
  UNROLLED(corner, 8) {
    const int at_x = x + (corner & 1), at_y = y + (corner >> 1 & 1), at_z = z + (corner >> 2);
    // Along an axis with no border between them, a corner has the block of the one before it.
    const int same = corner & ~crossings;
    if (same & 1) blocks[corner] = blocks[corner & ~1];
    else if (same & 2) blocks[corner] = blocks[corner & ~2];
    else if (same & 4) blocks[corner] = blocks[corner & ~4];
    else if (corner) blocks[corner] = search(c, at_x, at_y, at_z);
    addresses[corner] = voxel_address(blocks[corner], at_x, at_y, at_z);
  }
}

// The trilinear distance and its gradient; with `colors`, also their blend. False unless all eight voxels were seen.
FUNC bool interpolate(Cursor *c, Vec3 p, float *distance, Vec3 *gradient, GLOBAL const int *colors, float *blend) {
  const Vec3 low = vec3(floor(p.x), floor(p.y), floor(p.z)), f = sub3(p, low);
  i64 addresses[8];
  find_corners(c, (int)low.x, (int)low.y, (int)low.z, addresses);
  float sum = 0.0f;
  bool are_seen = 1;
  *gradient = zero3();
  UNROLLED(corner, 8) {
    const int dx = corner & 1, dy = corner >> 1 & 1, dz = corner >> 2;
    float value = 0.0f;
    are_seen &= distance_at(c->distances, addresses[corner], &value);
    const Vec3 w = vec3(dx ? f.x : 1.0f - f.x, dy ? f.y : 1.0f - f.y, dz ? f.z : 1.0f - f.z);
    sum = fma(w.x * w.y * w.z, value, sum);
    *gradient = add_scaled3(*gradient, value, vec3((2 * dx - 1) * w.y * w.z, (2 * dy - 1) * w.x * w.z, (2 * dz - 1) * w.x * w.y));
    if (colors) blend_color(blend, colors, max(addresses[corner], (i64)0), w.x * w.y * w.z);
  }
  if (are_seen) *distance = sum;
  return are_seen;
}

// By regula falsi, from a sample outside and one inside.
FUNC float crossing_between(Cursor *c, Vec3 start, Vec3 direction, float outside_t, float outside, float inside_t, float inside) {
  ROLLED for (int round = 0;; round++) {
    const float between = outside_t + (inside_t - outside_t) * outside / (outside - inside);
    float value;
    Vec3 gradient;
    if (round == REFINEMENTS || !interpolate(c, add_scaled3(start, between, direction), &value, &gradient, 0, 0)) return between;
    if (value < 0.0f) inside_t = between, inside = value;
    else outside_t = between, outside = value;
  }
}

// The length along a ray for each voxel along an axis. It is finite, so that 0 times it is 0.
FUNC float pace_of(float direction) { return 1.0f / (fabs(direction) > 1e-20f ? direction : 1e-20f); }

// How far a ray from `place` goes before it leaves its block along one axis.
FUNC float way_out(float place, int block, float pace) { return fabs((SIDE * (block + (pace > 0.0f)) - 0.5f - place) * pace); }

// The length along the ray to the first surface that faces it, between `t` and `end`; or 0. Lengths are in voxels.
// Samples lie at whole lengths. So the result is the same whether an unseen voxel's block exists or is skipped.
FUNC float first_crossing(Cursor *c, Vec3 start, Vec3 direction, Vec3 pace, float t, float end, float truncation) {
  float outside_t = 0.0f, outside = -1.0f;  // the previous sample; negative unless that was outside
  Vec3 gradient;
  while (t <= end) {
    const Vec3 p = add_scaled3(start, t, direction);
    const int x = (int)floor(p.x + 0.5f), y = (int)floor(p.y + 0.5f), z = (int)floor(p.z + 0.5f), block = block_of(c, x, y, z);
    float distance = -1.0f, step = 1.0f;
    if (block < 0) {
      const float to_wall = min(min(way_out(p.x, c->x, pace.x), way_out(p.y, c->y, pace.y)), way_out(p.z, c->z, pace.z));
      step = max(floor(to_wall + 0.875f), 1.0f);  // rounded up, unless rounding errors could then skip a sample
    } else if (distance_at(c->distances, voxel_address(block, x, y, z), &distance)) {
      if (distance * truncation < NEAR_SURFACE) interpolate(c, p, &distance, &gradient, 0, 0);
      if (distance < 0.0f && outside >= 0.0f) return crossing_between(c, start, direction, outside_t, outside, t, distance);
      step = max(floor(0.5f * distance * truncation), 1.0f);  // distances measured at a slant are too long
    }
    outside_t = t, outside = distance;
    t += step;
  }
  return 0.0f;
}

KERNEL(cast_rays)(GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances,
                  GLOBAL const int *restrict colors, GLOBAL float *restrict depth, GLOBAL float *restrict normals, GLOBAL u8 *restrict rgb,
                  Viewpoint view, Placement placement) {
  const int width = (int)view.camera.width, height = (int)view.camera.height;
  const Motion to_grid = motion_at(placement.T_grid_camera);
  const Vec3 eye = to_grid.translation;
  Cursor cursor = {table, coordinates, distances, mask, placement.origin[0], placement.origin[1], placement.origin[2], LARGEST_INT, 0, 0, -1};
  FOR_Y(j, min(TILE_H, height - TILE_Y * TILE_H)) FOR_X(i, min(TILE_W, width - TILE_X * TILE_W)) {
    const int x = TILE_X * TILE_W + i, y = TILE_Y * TILE_H + j;
    const Vec3 seen = ray_of(view.camera, x, y), ray = rotated(to_grid, scale3(seen, 1.0f / seen.z)), direction = unit3(ray);
    const Vec3 pace = vec3(pace_of(direction.x), pace_of(direction.y), pace_of(direction.z));
    const float per_metre = length3(ray);
    float first = view.nearest * per_metre, last = min(view.furthest * per_metre, LONGEST_RAY);
    UNROLLED(axis, 3) {
      const float to_low = (view.low[axis] - component(eye, axis)) * component(pace, axis);
      const float to_high = (view.high[axis] - component(eye, axis)) * component(pace, axis);
      first = max(first, min(to_low, to_high)), last = min(last, max(to_low, to_high));
    }
    const float t = seen.z > 0.0f ? first_crossing(&cursor, eye, direction, pace, -floor(-first), last, view.truncation) : 0.0f;

    float distance, blend[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    Vec3 gradient = zero3();
    const bool is_hit = t > 0.0f && interpolate(&cursor, add_scaled3(eye, t, direction), &distance, &gradient, colors, blend) && squared3(gradient) > 1e-20f;
    const i64 pixel = (i64)y * width + x;
    depth[pixel] = is_hit ? t / per_metre : 0.0f;
    store_vec3(normals + 3 * pixel, 1, is_hit ? unit3(gradient) : zero3());
    if (colors && is_hit) store_blend(rgb + 3 * pixel, blend);
    if (colors && !is_hit) UNROLLED(c, 3) rgb[3 * pixel + c] = 0;
  }
}
