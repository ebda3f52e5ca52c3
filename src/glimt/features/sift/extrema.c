// Scale-space extrema of the difference of Gaussians (Lowe 2004, section 3.1).
// Appends to `candidates` each pixel whose difference of Gaussians passes `threshold` in
// size and is at least as extreme as its 26 neighbours.
//
// A lane walks down VECTOR columns for RUN rows, and compares each pixel with its neighbours in that column.
// The time goes into reading, so this leaves out the first and the last level, which hold no candidates.
// The few pixels that pass are then checked against all their neighbours.
// A team covers TILE_W x (TEAM_Y * RUN) pixels. `levels` begins at octave `first_octave`, and TILE_Z counts
// frames, then octaves.
#include "features/sift/sift.h"

// A bit for each of the RUN rows from y, in each layer.
FUNC void sieve(Ints *passed, GLOBAL const float *column, i64 plane, int pitch, int y, int height, float threshold) {
  Floats value[RUN + 2][LAYERS], highest[RUN + 2][LAYERS], lowest[RUN + 2][LAYERS];
  UNROLLED(l, LAYERS) passed[l] = splat_int(0);
  UNROLLED(t, RUN + 2) {
    const int row = min(y + t - 1, height - 1);
    Floats level[LAYERS + 1];
    UNROLLED(l, LAYERS + 1) level[l] = load_floats(advance(column + (l + 1) * plane, row, 4 * pitch));
    UNROLLED(l, LAYERS) value[t][l] = level[l + 1] - level[l];
    UNROLLED(l, LAYERS) {
      const Floats below = value[t][max(l - 1, 0)], above = value[t][min(l + 1, LAYERS - 1)];
      highest[t][l] = max(max(below, value[t][l]), above);
      lowest[t][l] = min(min(below, value[t][l]), above);
      if (t >= 2) {
        const Floats centre = value[t - 1][l];
        const Floats extreme = centre > 0.0f ? max(max(highest[t - 2][l], highest[t - 1][l]), highest[t][l])
                                             : min(min(lowest[t - 2][l], lowest[t - 1][l]), lowest[t][l]);
        passed[l] |= ((centre == extreme) & (fabs(centre) > threshold)) ? splat_int(1 << (t - 2)) : splat_int(0);
      }
    }
  }
}

FUNC bool is_extremum(GLOBAL const float *pixel, i64 plane, int pitch) {
  const float centre = difference_at(pixel, plane), sign = centre > 0.0f ? 1.0f : -1.0f;
  // Most candidates fail against their left and right neighbours, so those come first.
  if (max(sign * difference_at(pixel - 1, plane), sign * difference_at(pixel + 1, plane)) > fabs(centre)) return 0;
  float rival = 0.0f;
  UNROLLED(j, 2) UNROLLED(i, 2) rival = max(rival, sign * difference_at(pixel + (2 * j - 1) * pitch + 2 * i - 1, plane));
  if (rival > fabs(centre)) return 0;
  UNROLLED(l, 2) UNROLLED(j, 3) UNROLLED(i, 3)
    rival = max(rival, sign * difference_at(pixel + (2 * l - 1) * plane + (j - 1) * pitch + i - 1, plane));
  return rival <= fabs(centre);
}

KERNEL(find_extrema)(GLOBAL const float *restrict levels, GLOBAL const i64 *restrict octaves,
                     GLOBAL UNORDERED u64 *restrict candidates, GLOBAL UNORDERED int *restrict status,
                     int first_octave, int frames, float threshold, int capacity) {
  int octave = first_octave, frame = TILE_Z;
  while (frame >= frames) frame -= frames, octave++;
  const Octave found = octave_at(octaves, octave, frame);
  const int width = found.width, height = found.height, pitch = found.pitch;
  const i64 plane = found.plane;
  levels += found.start - octave_at(octaves, first_octave, 0).start;
  candidates += (i64)frame * capacity, status += frame * COUNTERS;
  const int x0 = TILE_X * TILE_W, y = MARGIN + (TILE_Y * TEAM_Y + LANE_Y) * RUN;
  const int rows = min(RUN, height - MARGIN - y), columns = min(TILE_W, width - MARGIN - x0);
  if (rows <= 0) return;

  FOR_X_UP_TO(i, (columns + VECTOR - 1) / VECTOR, TILE_W / VECTOR) {
    const int first = x0 + i * VECTOR;
    Ints passed[LAYERS], any_layer = splat_int(0);
    sieve(passed, levels + first, plane, pitch, y, height, threshold);
    const Ints inside = ((first + RAMP >= MARGIN) & (first + RAMP < width - MARGIN)) ? splat_int((1 << rows) - 1) : splat_int(0);
    UNROLLED(l, LAYERS) any_layer |= passed[l] &= inside;
    if (!any_of(any_layer)) continue;

    ROLLED for (int k = 0; k < VECTOR; k++) {
      // One loop over all layers, so that a GPU's lanes wait for the longest list once.
      for (u32 left = element(any_layer, k); left;) {
        const int row = lowest_bit(left);
        int layer = 0, layers_left = 0;
        UNROLLED(l, LAYERS) if (element(passed[l], k) >> row & 1) layer = l + 1, layers_left++;
        UNROLLED(l, LAYERS) if (layer == l + 1) element(passed[l], k) ^= 1 << row;
        if (layers_left == 1) left &= left - 1;

        const Place place = {first + k, y + row, layer, octave};
        if (is_extremum(levels + layer * plane + (i64)place.y * pitch + place.x, plane, pitch)) {
          const int slot = global_add(status + CANDIDATES, 1);
          if ((u32)slot < (u32)capacity) candidates[slot] = packed_place(place);
        }
      }
    }
  }
}
