// Ray casting of the distance field, as in KinectFusion (Newcombe et al. 2011). Finds where each pixel's ray first
// passes from outside to inside, and writes z, the unit normal in the world's axes, and the colour; zeros if nowhere.
// A lane follows one ray, in the grid of placement.h. A team makes TILE_H rows of TILE_W pixels.
#include "fusion/rendering/sampling.h"
#include "fusion/rendering/viewpoint.h"

#define NEAR_SURFACE 1.5f  // voxels; further out, the nearest voxel's distance serves for a step

// Two samples of a ray, one outside the surface and one inside: their lengths along it, and their distances.
typedef struct { float outside_t, outside, inside_t, inside; } Bracket;

// One step of regula falsi.
FUNC float root_of(Bracket b) { return b.outside_t + (b.inside_t - b.outside_t) * b.outside / (b.outside - b.inside); }

// The length along a ray for each voxel along an axis. It is finite, so that 0 times it is 0.
FUNC float pace_of(float direction) { return 1.0f / (fabs(direction) > 1e-20f ? direction : 1e-20f); }

// How far a ray from `place` goes before it leaves its block along one axis.
FUNC float way_out(float place, int block, float pace) { return fabs((SIDE * (block + (pace > 0.0f)) - 0.5f - place) * pace); }

// Whether the ray meets a surface that faces it, between `t` and `end`. Lengths are in voxels.
// Samples lie at whole lengths. So the result is the same whether an unseen voxel's block exists or is skipped.
FUNC bool find_crossing(Cursor *c, Vec3 start, Vec3 direction, float t, float end, float truncation, Bracket *found) {
  const Vec3 pace = vec3(pace_of(direction.x), pace_of(direction.y), pace_of(direction.z));
  found->outside = -1.0f;  // negative unless the previous sample was outside
  while (t <= end) {
    const Vec3 p = add_scaled3(start, t, direction);
    const int x = (int)rint(p.x), y = (int)rint(p.y), z = (int)rint(p.z), block = block_of(c, x, y, z);
    float distance = -1.0f, step = 1.0f;
    if (block < 0) {
      const float to_wall = min(min(way_out(p.x, c->x, pace.x), way_out(p.y, c->y, pace.y)), way_out(p.z, c->z, pace.z));
      step = max(floor(to_wall + 0.875f), 1.0f);  // rounded up, unless rounding errors could then skip a sample
    } else if (distance_at(c->distances, voxel_address(block, x, y, z), &distance)) {
      Cube cube;
      if (distance * truncation < NEAR_SURFACE && cube_around(c, p, &cube)) distance = distance_in(&cube);
      if (distance < 0.0f && found->outside >= 0.0f) {
        found->inside_t = t, found->inside = distance;
        return 1;
      }
      // Half the distance, since those measured at a slant are too long. As a loop, the CPU predicts it and need not wait for the load.
      ROLLED while (2.0f * step + 1.0f <= distance * truncation) step++;
    }
    found->outside_t = t, found->outside = distance;
    t += step;
  }
  return 0;
}

KERNEL(cast_rays)(GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances,
                  GLOBAL const int *restrict colors, GLOBAL const int *restrict ranges, GLOBAL float *restrict depth,
                  GLOBAL float *restrict normals, GLOBAL u8 *restrict rgb, Viewpoint view, Placement placement) {
  const int width = (int)view.camera.width, height = (int)view.camera.height;
  const Motion to_grid = motion_at(placement.T_grid_camera);
  const Vec3 eye = to_grid.translation;
  Cursor cursor = {table, coordinates, distances, mask, placement.origin[0], placement.origin[1], placement.origin[2], LARGEST_INT, 0, 0, -1};
  FOR_Y(j, min(TILE_H, height - TILE_Y * TILE_H)) FOR_X(i, min(TILE_W, width - TILE_X * TILE_W)) {
    const int x = TILE_X * TILE_W + i, y = TILE_Y * TILE_H + j;
    const Vec3 seen = ray_of(view.camera, x, y);
    const bool has_ray = seen.z > 0.0f;
    const Vec3 tangents = has_ray ? scale3(seen, 1.0f / seen.z) : axis3(2), ray = rotated(to_grid, tangents), direction = unit3(ray);
    const float per_metre = length3(ray);
    GLOBAL const int *range = ranges + 2 * (cell_row(view, tangents.y) * view.columns + cell_column(view, tangents.x));
    const float first = max(-floor(-view.nearest * per_metre), (float)(LONGEST_RAY - range[0]));
    const float last = min(view.furthest * per_metre, (float)range[1]);

    Bracket bracket;
    Cube cube;
    float t = 0.0f, blend[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    Vec3 gradient = zero3();
    if (has_ray && find_crossing(&cursor, eye, direction, first, last, view.truncation, &bracket)) {
      t = root_of(bracket);
      if (cube_around(&cursor, add_scaled3(eye, t, direction), &cube)) {
        const float distance = distance_in(&cube);
        if (distance < 0.0f) bracket.inside_t = t, bracket.inside = distance;
        else bracket.outside_t = t, bracket.outside = distance;
        t = root_of(bracket), gradient = gradient_in(&cube);
        if (colors) blend_colors_in(&cube, colors, blend);
      }
    }
    const bool is_hit = squared3(gradient) > 1e-20f;
    const i64 pixel = (i64)y * width + x;
    depth[pixel] = is_hit ? t / per_metre : 0.0f;
    store_vec3(normals + 3 * pixel, 1, is_hit ? unit3(gradient) : zero3());
    if (colors && is_hit) store_blend(rgb + 3 * pixel, blend);
    if (colors && !is_hit) UNROLLED(c, 3) rgb[3 * pixel + c] = 0;
  }
}
