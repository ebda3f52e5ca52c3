// Fills the range map of viewpoint.h, which must be zeros. A column of lanes enters one block's bounding sphere.
#include "fusion/rendering/viewpoint.h"

#define RADIUS 7.5f  // voxels: half of a block's diagonal, and room for rounding

KERNEL(bound_rays)(GLOBAL const int *restrict coordinates, GLOBAL int *ranges, int count, Viewpoint view, Placement placement) {
  FOR_X(i, min(TILE_W, count - TILE_X * TILE_W)) {
    GLOBAL const int *block = coordinates + 3 * ((i64)TILE_X * TILE_W + i);
    float in_grid[3];
    UNROLLED(axis, 3) in_grid[axis] = (float)(SIDE * (block[axis] - placement.origin[axis])) + 0.5f * (SIDE - 1);
    const Vec3 middle = scale3(moved(motion_at(placement.T_camera_grid), vec3_at(in_grid, 1)), 1.0f / view.voxel_size);
    const float length = length3(middle);
    const Vec3 low = sub3(middle, vec3(RADIUS, RADIUS, RADIUS)), high = add3(middle, vec3(RADIUS, RADIUS, RADIUS));
    if (!(high.z > 0.0f && length + RADIUS < LONGEST_RAY)) continue;

    const float front = max(low.z, 1e-6f);
    const int left = cell_column(view, low.x / (low.x < 0.0f ? front : high.z)), right = cell_column(view, high.x / (high.x > 0.0f ? front : high.z));
    const int top = cell_row(view, low.y / (low.y < 0.0f ? front : high.z)), bottom = cell_row(view, high.y / (high.y > 0.0f ? front : high.z));
    const bool is_in_ring = right == 0 || bottom == 0 || left == view.columns - 1 || top == view.rows - 1;
    if (is_in_ring && view.camera.model == IDEAL_PINHOLE) continue;

    const int bounds[2] = {LONGEST_RAY - (int)max(length - RADIUS, 0.0f), (int)(length + RADIUS)};
    FOR_Y(row, bottom - top + 1)
      for (int column = left; column <= right; column++) {
        GLOBAL int *range = ranges + 2 * ((top + row) * view.columns + column);
        // A GPU does not wait for an atomic. On the CPU, looking first is quicker.
        UNROLLED(end, 2) if (VECTOR == 1 || global_load(range + end) < bounds[end]) global_max(range + end, bounds[end]);
      }
  }
}
