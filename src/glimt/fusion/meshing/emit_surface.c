// Marching cubes, second pass: the vertices, with their normals and colours, and the triangles.
// `offsets` are the running sums of count_surface.c's counts. VERTEX is the type of the positions.
// A team takes the block `order[TILE_X]`.
#include "fusion/meshing/neighborhood.h"
#include "primitives/maths/vectors.h"

#define MARGIN (1.0f / 128)  // of an edge; it keeps the vertices around one voxel apart

// By central differences, or from the one neighbour that has been seen.
FUNC Vec3 gradient_at(GLOBAL const int *distances, IN_SHARED const int *around, int x, int y, int z, float own) {
  float slopes[3];
  UNROLLED(axis, 3) {
    const int dx = axis == 0, dy = axis == 1, dz = axis == 2;
    float before = own, after = own;
    const bool has_before = distance_at(distances, address_near(around, x - dx, y - dy, z - dz), &before);
    const bool has_after = distance_at(distances, address_near(around, x + dx, y + dy, z + dz), &after);
    slopes[axis] = (after - before) * (has_before && has_after ? 0.5f : 1.0f);
  }
  return vec3_at(slopes, 1);
}

KERNEL(emit_surface)(GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances,
                     GLOBAL const int *restrict colors, GLOBAL const int *restrict order, GLOBAL const u8 *restrict case_table,
                     GLOBAL const int *restrict ranks, GLOBAL const int *restrict marks, GLOBAL const u8 *restrict cases,
                     GLOBAL const i64 *restrict offsets, GLOBAL VERTEX *restrict vertices, GLOBAL int *restrict faces,
                     GLOBAL float *restrict normals, GLOBAL u8 *restrict vertex_colors, VERTEX voxel_size) {
  SHARED int around[27];
  const int block = order[TILE_X];
  find_neighbors(around, table, mask, coordinates, block);
  team_sync();

  const i64 first_vertex = offsets[TILE_X], first_triangle = offsets[TILES_X + TILE_X] - offsets[TILES_X];
  FOR_TEAM(voxel, VOXELS) {
    const int x = voxel & 7, y = voxel >> 3 & 7, z = voxel >> 6, place[3] = {x, y, z};
    const i64 own = (i64)block * VOXELS + voxel;
    const int mark = marks[own];
    i64 vertex = first_vertex + vertices_before(mark);
    for (int edges = mark & 7; edges; edges &= edges - 1, vertex++) {
      const int axis = lowest_bit(edges), end_x = x + (axis == 0), end_y = y + (axis == 1), end_z = z + (axis == 2);
      const i64 end = address_near(around, end_x, end_y, end_z);
      float from = 0.0f, to = 0.0f;
      distance_at(distances, own, &from), distance_at(distances, end, &to);
      const float along = min(max(from / (from - to), MARGIN), 1.0f - MARGIN);
      UNROLLED(a, 3) {
        const VERTEX whole = SIDE * coordinates[3 * (i64)block + a] + place[a];
        vertices[3 * vertex + a] = (whole + (VERTEX)(a == axis ? 0.5f + along : 0.5f)) * voxel_size;
      }
      const Vec3 at_start = gradient_at(distances, around, x, y, z, from), at_end = gradient_at(distances, around, end_x, end_y, end_z, to);
      const Vec3 gradient = add_scaled3(at_start, along, sub3(at_end, at_start));
      const Vec3 edge = scale3(axis3(axis), to > from ? 1.0f : -1.0f);
      store_vec3(normals + 3 * vertex, 1, squared3(gradient) > 1e-20f ? unit3(gradient) : edge);
      if (colors) {
        float blend[4] = {0.0f, 0.0f, 0.0f, 0.0f};
        blend_color(blend, colors, own, 1.0f - along), blend_color(blend, colors, end, along);
        store_blend(vertex_colors + 3 * vertex, blend);
      }
    }

    GLOBAL const u8 *row = case_table + cases[own] * CASE_ROW;
    for (int k = 0; k < 3 * row[0]; k++) {
      const int edge = row[1 + k], axis = edge >> 3;
      const i64 owner = address_near(around, x + (edge & 1), y + (edge >> 1 & 1), z + (edge >> 2 & 1));
      const int owner_mark = marks[owner], within_block = vertices_before(owner_mark) + count_edges(owner_mark & ((1 << axis) - 1));
      faces[3 * (first_triangle + (mark >> TRIANGLE_SHIFT)) + k] = (int)offsets[ranks[owner / VOXELS]] + within_block;
    }
  }
}
