// Ray casting of the distance field, as in KinectFusion (Newcombe et al. 2011). Finds where each pixel's ray first
// passes from outside to inside, and writes z, the unit normal in the world's axes, and the colour; zeros if nowhere.
// A lane follows one ray, in the grid of blocks.py's `grid_near`. A team makes TILE_H rows of TILE_W pixels.
#include "fusion/blocks.h"
#include "geometry/camera.h"
#include "geometry/motion.h"

#define REFINEMENTS 2

typedef struct {
  Camera camera;
  float T_grid_camera[12];
  int origin[3];
  float nearest, furthest;  // in metres
  float truncation;         // in voxels
} Viewpoint;

// The volume, and the block that the lane looked up last.
typedef struct {
  GLOBAL const int *table, *coordinates, *distances;
  int mask, origin_x, origin_y, origin_z;
  int x, y, z, block;
} Cursor;

FUNC i64 address_of(Cursor *c, int x, int y, int z) {
  if (x >> 3 != c->x || y >> 3 != c->y || z >> 3 != c->z) {
    c->x = x >> 3, c->y = y >> 3, c->z = z >> 3;
    c->block = find_block(c->table, c->mask, c->coordinates, c->origin_x + c->x, c->origin_y + c->y, c->origin_z + c->z);
  }
  return voxel_address(c->block, x, y, z);
}

// The trilinear distance and its gradient; with `colors`, also their blend. False unless all eight voxels were seen.
FUNC bool interpolate(Cursor *c, Vec3 p, float *distance, Vec3 *gradient, GLOBAL const int *colors, float *blend) {
  const Vec3 low = vec3(floor(p.x), floor(p.y), floor(p.z)), f = sub3(p, low);
  float sum = 0.0f;
  *gradient = zero3();
  ROLLED for (int corner = 0; corner < 8; corner++) {
    const int dx = corner & 1, dy = corner >> 1 & 1, dz = corner >> 2;
    const i64 address = address_of(c, (int)low.x + dx, (int)low.y + dy, (int)low.z + dz);
    float value;
    if (!distance_at(c->distances, address, &value)) return 0;
    const Vec3 w = vec3(dx ? f.x : 1.0f - f.x, dy ? f.y : 1.0f - f.y, dz ? f.z : 1.0f - f.z);
    sum = fma(w.x * w.y * w.z, value, sum);
    *gradient = add_scaled3(*gradient, value, vec3((2 * dx - 1) * w.y * w.z, (2 * dy - 1) * w.x * w.z, (2 * dz - 1) * w.x * w.y));
    if (colors) blend_color(blend, colors, address, w.x * w.y * w.z);
  }
  *distance = sum;
  return 1;
}

// How far a ray from `place` goes before it leaves its block along one axis.
FUNC float way_out(float place, int block, float direction) {
  const float wall = SIDE * (block + (direction > 0.0f)) - 0.5f;
  return direction == 0.0f ? (float)(2 * SIDE) : (wall - place) / direction;
}

// The length along the ray to the first surface that faces it, between `t` and `end`; or 0. Lengths are in voxels.
FUNC float first_crossing(Cursor *c, Vec3 start, Vec3 direction, float t, float end, float truncation) {
  float outside_t = 0.0f, outside = -1.0f;  // the previous sample; negative unless that was outside
  Vec3 gradient;
  while (t <= end) {
    const Vec3 p = add_scaled3(start, t, direction);
    const i64 address = address_of(c, (int)floor(p.x + 0.5f), (int)floor(p.y + 0.5f), (int)floor(p.z + 0.5f));
    float distance = -1.0f, step = 1.0f;
    if (address < 0) {
      step = max(min(min(way_out(p.x, c->x, direction.x), way_out(p.y, c->y, direction.y)), way_out(p.z, c->z, direction.z)), 0.0f) + 0.125f;
    } else if (distance_at(c->distances, address, &distance)) {
      if (distance < 1.0f) interpolate(c, p, &distance, &gradient, 0, 0);
      if (distance < 0.0f && outside >= 0.0f) {
        for (int round = 0;; round++) {  // regula falsi
          const float between = outside_t + (t - outside_t) * outside / (outside - distance);
          float value;
          if (round == REFINEMENTS || !interpolate(c, add_scaled3(start, between, direction), &value, &gradient, 0, 0)) return between;
          if (value < 0.0f) t = between, distance = value;
          else outside_t = between, outside = value;
        }
      }
      step = max(0.4f * distance * truncation, 1.0f);  // distances measured at a slant are too long
    }
    outside_t = t, outside = distance;
    t += step;
  }
  return 0.0f;
}

KERNEL(cast_rays)(GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances,
                  GLOBAL const int *restrict colors, GLOBAL float *restrict depth, GLOBAL float *restrict normals, GLOBAL u8 *restrict rgb,
                  float longest, Viewpoint view) {
  const int width = (int)view.camera.width, height = (int)view.camera.height;
  const Motion to_grid = motion_at(view.T_grid_camera);
  Cursor cursor = {table, coordinates, distances, mask, view.origin[0], view.origin[1], view.origin[2], LARGEST_INT, 0, 0, -1};
  FOR_Y(j, min(TILE_H, height - TILE_Y * TILE_H)) FOR_X(i, min(TILE_W, width - TILE_X * TILE_W)) {
    const int x = TILE_X * TILE_W + i, y = TILE_Y * TILE_H + j;
    const Vec3 ray = rotated(to_grid, unproject(view.camera, x, y, 1.0f)), direction = unit3(ray);
    const float per_metre = length3(ray), end = min(view.furthest * per_metre, longest);
    const bool is_forward = ray_of(view.camera, x, y).z > 0.0f;
    const float t = is_forward ? first_crossing(&cursor, to_grid.translation, direction, view.nearest * per_metre, end, view.truncation) : 0.0f;

    float distance, blend[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    Vec3 gradient = zero3();
    const Vec3 p = add_scaled3(to_grid.translation, t, direction);
    const bool is_hit = t > 0.0f && interpolate(&cursor, p, &distance, &gradient, colors, blend) && squared3(gradient) > 1e-20f;
    const i64 pixel = (i64)y * width + x;
    depth[pixel] = is_hit ? t / per_metre : 0.0f;
    store_vec3(normals + 3 * pixel, 1, is_hit ? unit3(gradient) : zero3());
    if (colors && is_hit) store_blend(rgb + 3 * pixel, blend);
    if (colors && !is_hit) UNROLLED(c, 3) rgb[3 * pixel + c] = 0;
  }
}
