// Marching cubes, last pass: the vertices, with their normals and colours, and the triangles.
// `offsets` are the running sums of count_surface.c's counts. VERTEX is the type of the positions.
// A team takes the block `order[TILE_X]`. Few voxels have any surface, so it first lists them, and then shares the lists.
#include "fusion/meshing/neighborhood.h"
#include "primitives/maths/vectors.h"

#define MARGIN (1.0f / 128)  // of an edge; it keeps the vertices around one voxel apart
#define MOST_TRIANGLES 5     // of a cube

FUNC i64 address_near(IN_SHARED const int *around, int x, int y, int z) { return voxel_address(around[neighbor_at(x, y, z)], x, y, z); }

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

KERNEL(emit_surface)(GLOBAL const int *restrict coordinates, GLOBAL const int *restrict distances, GLOBAL const int *restrict colors,
                     GLOBAL const int *restrict neighbors, GLOBAL const int *restrict order, GLOBAL const u8 *restrict case_table,
                     GLOBAL const int *restrict ranks, GLOBAL const RowSurface *restrict surfaces, GLOBAL const u8 *restrict cases,
                     GLOBAL const i64 *restrict offsets, GLOBAL VERTEX *restrict vertices, GLOBAL int *restrict faces,
                     GLOBAL float *restrict normals, GLOBAL u8 *restrict vertex_colors, VERTEX voxel_size) {
  SHARED int around[AROUND], first_vertices[AROUND];
  SHARED u16 vertex_list[3 * VOXELS], triangle_list[MOST_TRIANGLES * VOXELS];  // VOXELS * its axis or its number in the cube + its voxel
  const i64 block = order[TILE_X], first_vertex = offsets[TILE_X], first_triangle = offsets[TILES_X + TILE_X] - offsets[TILES_X];
  const int vertex_count = offsets[TILE_X + 1] - first_vertex, triangle_count = offsets[TILES_X + TILE_X + 1] - offsets[TILES_X + TILE_X];
  const bool has_surface = vertex_count + triangle_count > 0;
  FOR_TEAM(i, has_surface ? AROUND : 0) {
    const int neighbor = neighbors[block * AROUND + i];
    around[i] = neighbor;
    first_vertices[i] = neighbor < 0 ? 0 : (int)offsets[ranks[neighbor]];
  }
  FOR_TEAM(row, has_surface ? ROWS : 0) {
    const RowSurface surface = surfaces[block * ROWS + row];
    int vertex = surface.vertices_before, triangle = surface.triangles_before;
    for (u32 left = surface.members & EDGE_BITS; left; left &= left - 1)
      vertex_list[vertex++] = (lowest_bit(left) >> 3) * VOXELS + row * SIDE + (lowest_bit(left) & 7);
    for (u32 left = surface.members >> CUBE_SHIFT; left; left &= left - 1) {
      const int voxel = row * SIDE + lowest_bit(left), in_cube = case_table[cases[block * VOXELS + voxel] * CASE_ROW];
      ROLLED for (int k = 0; k < in_cube; k++) triangle_list[triangle++] = k * VOXELS + voxel;
    }
  }
  team_sync();

  FOR_TEAM(i, vertex_count) {
    const int voxel = vertex_list[i] % VOXELS, axis = vertex_list[i] / VOXELS;
    const int x = voxel & 7, y = voxel >> 3 & 7, z = voxel >> 6, place[3] = {x, y, z};
    const int end_x = x + (axis == 0), end_y = y + (axis == 1), end_z = z + (axis == 2);
    const i64 vertex = first_vertex + i, own = block * VOXELS + voxel, end = address_near(around, end_x, end_y, end_z);
    float from = 0.0f, to = 0.0f;
    distance_at(distances, own, &from), distance_at(distances, end, &to);
    const float along = min(max(from / (from - to), MARGIN), 1.0f - MARGIN);
    UNROLLED(a, 3) {
      const VERTEX whole = SIDE * coordinates[3 * block + a] + place[a];
      vertices[3 * vertex + a] = (whole + (VERTEX)(a == axis ? 0.5f + along : 0.5f)) * voxel_size;
    }
    const Vec3 at_start = gradient_at(distances, around, x, y, z, from), at_end = gradient_at(distances, around, end_x, end_y, end_z, to);
    const Vec3 gradient = add_scaled3(at_start, along, sub3(at_end, at_start));
    const Vec3 edge = scale3(axis3(axis), to > from ? 1.0f : -1.0f);
    store_vec3(normals + 3 * vertex, 1, squared3(gradient) > 1e-20f ? unit3(gradient) : edge);
    if (colors) {
      float blend[4] = {0.0f, 0.0f, 0.0f, 0.0f};
      blend_color(blend, colors + first_sum(own, COLOR_SUMS), 1.0f - along);
      blend_color(blend, colors + first_sum(end, COLOR_SUMS), along);
      store_blend(vertex_colors + 3 * vertex, blend);
    }
  }

  FOR_TEAM(i, triangle_count) {
    const int voxel = triangle_list[i] % VOXELS, in_cube = triangle_list[i] / VOXELS;
    GLOBAL const u8 *edges = case_table + cases[block * VOXELS + voxel] * CASE_ROW + 1 + 3 * in_cube;
    UNROLLED(corner, 3) {
      const int edge = edges[corner], axis = edge >> 3;
      const int x = (voxel & 7) + (edge & 1), y = (voxel >> 3 & 7) + (edge >> 1 & 1), z = (voxel >> 6) + (edge >> 2 & 1);
      const int owner = neighbor_at(x, y, z);
      const RowSurface surface = surfaces[(i64)around[owner] * ROWS + row_in_block(y, z)];
      const u32 earlier_edges = surface.members & ((1u << (SIDE * axis + (x & 7))) - 1);
      faces[3 * (first_triangle + i) + corner] = first_vertices[owner] + surface.vertices_before + count_bits(earlier_edges);
    }
  }
}
