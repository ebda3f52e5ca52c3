// Locality-sensitive hashing of descriptors: Hamming embedding, and cross-polytope buckets (Andoni et al. 2015).
// `directions` is 128 x 128, with a column for each projection. The signs of the first 64 projections are the code.
// Of each 8 of the rest, the largest and its sign give half a bucket's number.
// All values are small integers, so the sums are exact. A team takes TILE of the `count[0]` features.
#include "pipelines/tracking/places/places.h"

KERNEL(hash_features)(GLOBAL const u8 *restrict descriptors, GLOBAL const int *restrict count, GLOBAL const float *restrict directions,
                      GLOBAL u32 *restrict hashes) {
  SHARED float values[TILE * 128], projections[TILE * 128];
  const int first = TILE_X * TILE, here = max(min(TILE, count[0] - first), 0);
  FOR_TEAM(i, TILE * 128) values[i] = i < here * 128 ? descriptors[first * 128 + i] : 0;
  team_sync();
  FOR_TEAM(column, here ? 128 / VECTOR : 0) {
    Floats sums[TILE];
    UNROLLED(j, TILE) sums[j] = splat(0);
    _Pragma("unroll 8") for (int k = 0; k < 128; k++) {
      const Floats direction = load_floats(directions + k * 128 + column * VECTOR);
      UNROLLED(j, TILE) sums[j] = fma(splat(values[j * 128 + k]), direction, sums[j]);
    }
    UNROLLED(j, TILE) store_floats(projections + j * 128 + column * VECTOR, sums[j]);
  }
  team_sync();
  FOR_TEAM(task, here * HASH_WORDS) {
    const int part = task % HASH_WORDS;
    IN_SHARED const float *p = projections + task / HASH_WORDS * 128 + 32 * part;
    u32 word = 0;
    if (part != HASH_BUCKETS) {
      for (int bit = 0; bit < 32; bit++) word |= (u32)(p[bit] > 0.0f) << bit;
    } else {
      for (int group = 0; group < 2 * TABLES; group++, p += 8) {
        int largest = 0;
        for (int k = 1; k < 8; k++) largest = fabs(p[k]) > fabs(p[largest]) ? k : largest;
        word |= (u32)(2 * largest + (p[largest] > 0.0f)) << 4 * group;
      }
    }
    hashes[first * HASH_WORDS + task] = word;
  }
}
