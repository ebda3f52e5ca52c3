// Lists the pairs of observations b <= a within each track, from place firsts[point] on, with the key of the
// block that they add to. counts[key] is the number with that key, and must start at 0. A lane takes an a.
#include "estimation/bundle/schur/partners.h"

KERNEL(list_pairs)(GLOBAL const int *restrict tracks, GLOBAL const int *restrict point_of, GLOBAL const int *restrict photo_of,
                   GLOBAL const i64 *restrict firsts, GLOBAL const int *restrict partners, GLOBAL u32 *restrict keys, GLOBAL int *restrict later,
                   GLOBAL int *restrict earlier, GLOBAL UNORDERED int *restrict counts, int count, int across) {
  FOR_X(k, min(TILE, count - TILE_X * TILE)) {
    const int a = TILE_X * TILE + k, start = tracks[point_of[a]];
    const i64 before = a - start, first = firsts[point_of[a]] + before * (before + 1) / 2;
    for (int b = start; b <= a; b++) {
      const i64 pair = first + b - start;
      const int key = photo_of[a] * across + column_of(partners, across, photo_of[a], photo_of[b]);
      keys[pair] = key, later[pair] = a, earlier[pair] = b;
      global_add(counts + key, 1);
    }
  }
}
