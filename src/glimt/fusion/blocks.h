// Voxel hashing (Niessner et al. 2013): blocks of 8 x 8 x 8 voxels, found by their coordinates in a hash table.
//
//   coordinates  (blocks, 3): x, y and z, in blocks. Voxel i of the world has its centre at (i + 0.5) voxel sizes.
//   table        a power of two of slots, at most half full, probed linearly. A slot holds 1 + a block's index, or 0.
//   distances    (blocks, 2, VOXELS): the sums of weight * distance, and of the weights
//   colors       (blocks, 4, VOXELS): the sums of weight * red, green and blue, and of those weights
//
// Within a block, x runs fastest. A distance is positive in front of the surface. The sums are integers, so
// they do not depend on the frames' order, and a frame can be subtracted exactly.
#define SIDE 8
#define VOXELS 512
#define DISTANCE_SUMS 2
#define COLOR_SUMS 4
#define DISTANCE_UNITS 128.0f  // in one truncation distance
#define UNKNOWN_COLOR 128.0f

FUNC u32 scrambled(u32 key) {
  key = (key ^ key >> 16) * 0x7feb352du;
  key = (key ^ key >> 15) * 0x846ca68bu;
  return key ^ key >> 16;
}

FUNC u32 hash_of(int x, int y, int z) { return scrambled((u32)x * 0x9e3779b1u + (u32)y * 0x85ebca77u + (u32)z * 0xc2b2ae3du); }

// The index of the block with these coordinates, or -1. `mask` is the table's length less 1.
FUNC int find_block(GLOBAL const int *table, int mask, GLOBAL const int *coordinates, int x, int y, int z) {
  for (u32 slot = hash_of(x, y, z);; slot++) {
    const int block = table[slot & mask] - 1;
    if (block < 0) return -1;
    GLOBAL const int *stored = coordinates + 3 * (i64)block;
    if (stored[0] == x && stored[1] == y && stored[2] == z) return block;
  }
}

// The block must not be in the table yet, and no lane of the same launch may search it.
FUNC void insert_block(GLOBAL int *table, int mask, int block, int x, int y, int z) {
  u32 slot = hash_of(x, y, z);
  while (global_compare_exchange(table + (slot & mask), 0, block + 1) != 0) slot++;
}

// A voxel's address is its block's index * VOXELS + its place in the block; -1 if the block does not exist.
FUNC int place_in_block(int x, int y, int z) { return (x & 7) + SIDE * (y & 7) + SIDE * SIDE * (z & 7); }
FUNC i64 voxel_address(int block, int x, int y, int z) { return block < 0 ? -1 : (i64)block * VOXELS + place_in_block(x, y, z); }
FUNC i64 first_sum(i64 address, int sums) { return (address >> 9) * sums * VOXELS + (address & (VOXELS - 1)); }

// The mean distance, from -1 to 1 truncation distances. If no frame has seen the voxel it is false, and leaves `distance`.
// It does not branch, so that the loads of several calls overlap.
FUNC bool distance_at(GLOBAL const int *distances, i64 address, float *distance) {
  GLOBAL const int *sums = distances + first_sum(max(address, (i64)0), DISTANCE_SUMS);
  const int weight = sums[VOXELS];
  const float mean = (float)sums[0] / (DISTANCE_UNITS * (float)max(weight, 1));
  const bool is_seen = (address >= 0) & (weight > 0);
  *distance = is_seen ? mean : *distance;
  return is_seen;
}

// Adds `share` of a voxel's mean colour to blend[0..2], and `share` to blend[3]; nothing if it has no colour.
FUNC void blend_color(float *blend, GLOBAL const int *sums, float share) {
  const int weight = sums[3 * VOXELS];
  const float counted = weight > 0 ? share : 0.0f, gain = counted / (float)max(weight, 1);
  UNROLLED(c, 3) blend[c] += gain * (float)sums[c * VOXELS];
  blend[3] += counted;
}

FUNC void store_blend(GLOBAL u8 *rgb, const float *blend) {
  UNROLLED(c, 3) rgb[c] = (u8)(blend[3] > 0.0f ? min(max(rint(blend[c] / blend[3]), 0.0f), 255.0f) : UNKNOWN_COLOR);
}
