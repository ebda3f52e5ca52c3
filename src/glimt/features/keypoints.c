// Lists the first `capacity` features: one for each orientation of each sorted point, in order.
// Their full number goes to status[FEATURES]. A team takes BLOCK points.
#include "features/sift.h"
#include "primitives/scan.h"

KERNEL(list_keypoints)(GLOBAL const float *restrict points, GLOBAL const u64 *restrict places,
                       GLOBAL const int *restrict order, GLOBAL const float *restrict angles,
                       GLOBAL const int *restrict angle_counts, GLOBAL const int *restrict block_totals,
                       GLOBAL int *restrict status, GLOBAL float *restrict xy, GLOBAL float *restrict scale,
                       GLOBAL float *restrict angle, GLOBAL float *restrict response, GLOBAL int *restrict octave,
                       GLOBAL int *restrict layer, int capacity, int first_octave) {
  SHARED int scratch[SCAN_SCRATCH];
  const int count = status[POINTS];
  if (TILE_X * BLOCK >= count) return;
  const int first = TILE_X * BLOCK + LANE * ITEMS_PER_LANE, end = min(first + ITEMS_PER_LANE, count);
  int needed = 0;
  for (int index = first; index < end; index++) needed += angle_counts[index];
  int slot = first_slot(scratch, block_totals, TILE_X, needed);
  if (first < count && end == count) status[FEATURES] = slot + needed;

  for (int index = first; index < end; index++) {
    GLOBAL const float *point = points + (i64)order[index] * POINT_FIELDS;
    const Place place = unpacked_place(places[order[index]]);
    for (int k = 0; k < angle_counts[index] && slot < capacity; k++, slot++) {
      xy[2 * slot] = point[POINT_X], xy[2 * slot + 1] = point[POINT_Y];
      scale[slot] = point[POINT_SCALE] * pixel_size(first_octave + place.octave);
      angle[slot] = angles[(i64)index * MOST_ORIENTATIONS + k];
      response[slot] = point[POINT_RESPONSE];
      octave[slot] = first_octave + place.octave, layer[slot] = place.layer;
    }
  }
}
