// Trilinear interpolation of the voxels, at any point of the grid of placement.h.
#include "fusion/blocks.h"
#include "primitives/maths/vectors.h"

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

// The eight voxels around a point. Bits 0, 1 and 2 of a corner's number are its x, y and z.
typedef struct {
  int blocks[8], places[8];
  float distances[8];
  Vec3 fraction;  // of the way from the first corner to the last
} Cube;

// The corners mostly share a block, which one search then finds. False if a block is missing.
FUNC bool find_corners(Cursor *c, int x, int y, int z, Cube *cube) {
  const int crossings = ((x & 7) == 7) | ((y & 7) == 7) << 1 | ((z & 7) == 7) << 2, first = block_of(c, x, y, z);
  UNROLLED(corner, 8) {
    cube->blocks[corner] = first;
    cube->places[corner] = place_in_block(x + (corner & 1), y + (corner >> 1 & 1), z + (corner >> 2));
  }
  int signs = first;
  if (crossings) UNROLLED(corner, 8) {
    // Along an axis with no border between them, a corner has the block of the one before it.
    const int same = corner & ~crossings;
    if (same & 1) cube->blocks[corner] = cube->blocks[corner & ~1];
    else if (same & 2) cube->blocks[corner] = cube->blocks[corner & ~2];
    else if (same & 4) cube->blocks[corner] = cube->blocks[corner & ~4];
    else if (corner) cube->blocks[corner] = search(c, x + (corner & 1), y + (corner >> 1 & 1), z + (corner >> 2));
    signs |= cube->blocks[corner];
  }
  return signs >= 0;
}

FUNC GLOBAL const int *corner_sums(const Cube *cube, int corner, GLOBAL const int *array, int sums) {
  return array + (i64)cube->blocks[corner] * (sums * VOXELS) + cube->places[corner];
}

// False unless frames have seen all eight voxels.
FUNC bool cube_around(Cursor *c, Vec3 point, Cube *cube) {
  const Vec3 low = vec3(floor(point.x), floor(point.y), floor(point.z));
  cube->fraction = sub3(point, low);
  if (!find_corners(c, (int)low.x, (int)low.y, (int)low.z, cube)) return 0;
  int least_weight = LARGEST_INT;
  UNROLLED(corner, 8) {
    GLOBAL const int *sums = corner_sums(cube, corner, c->distances, DISTANCE_SUMS);
    least_weight = min(least_weight, sums[VOXELS]);
    cube->distances[corner] = (float)sums[0] / (float)max(sums[VOXELS], 1);
  }
  return least_weight > 0;
}

FUNC float between(float from, float to, float share) { return fma(to - from, share, from); }
FUNC float bilinear(float a, float b, float c, float d, float u, float v) { return between(between(a, b, u), between(c, d, u), v); }

// In truncation distances.
FUNC float distance_in(const Cube *cube) {
  const float *d = cube->distances;
  const Vec3 f = cube->fraction;
  return between(bilinear(d[0], d[1], d[2], d[3], f.x, f.y), bilinear(d[4], d[5], d[6], d[7], f.x, f.y), f.z) * (1.0f / DISTANCE_UNITS);
}

// In any unit.
FUNC Vec3 gradient_in(const Cube *cube) {
  const float *d = cube->distances;
  const Vec3 f = cube->fraction;
  return vec3(bilinear(d[1] - d[0], d[3] - d[2], d[5] - d[4], d[7] - d[6], f.y, f.z),
              bilinear(d[2] - d[0], d[3] - d[1], d[6] - d[4], d[7] - d[5], f.x, f.z),
              bilinear(d[4] - d[0], d[5] - d[1], d[6] - d[2], d[7] - d[3], f.x, f.y));
}

FUNC void blend_colors_in(const Cube *cube, GLOBAL const int *colors, float *blend) {
  const Vec3 f = cube->fraction;
  UNROLLED(corner, 8) {
    const float share = (corner & 1 ? f.x : 1.0f - f.x) * (corner & 2 ? f.y : 1.0f - f.y) * (corner & 4 ? f.z : 1.0f - f.z);
    blend_color(blend, corner_sums(cube, corner, colors, COLOR_SUMS), share);
  }
}
