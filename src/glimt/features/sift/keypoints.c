// Lists the first `room` features: one for each orientation of each sorted point, in order, with `shift`
// added to its position. Their full number goes to status[FEATURES]. A team takes BLOCK points of frame TILE_Y.
#include "features/sift/sift.h"
#include "primitives/scan/compaction.h"

KERNEL(list_keypoints)(GLOBAL const float *restrict points, GLOBAL const u64 *restrict places,
                       GLOBAL const int *restrict order, GLOBAL const float *restrict angles,
                       GLOBAL const int *restrict angle_counts, GLOBAL const int *restrict block_totals,
                       GLOBAL int *restrict status, GLOBAL float *restrict xy, GLOBAL float *restrict scale,
                       GLOBAL float *restrict angle, GLOBAL float *restrict response, GLOBAL int *restrict octave,
                       GLOBAL int *restrict layer, GLOBAL float *restrict depth, int capacity, int room,
                       int most_angles, int first_octave, float shift) {
  SHARED int scratch[SCAN_SCRATCH];
  const i64 list = (i64)TILE_Y * capacity;
  points += list * POINT_FIELDS, places += list, order += list, angles += list * most_angles, angle_counts += list;
  status += TILE_Y * COUNTERS;
  const int count = status[POINTS];
  if (TILE_X * BLOCK >= count) return;
  const int first = TILE_X * BLOCK + LANE * ITEMS_PER_LANE, end = min(first + ITEMS_PER_LANE, count);
  int needed = 0;
  for (int index = first; index < end; index++) needed += angle_counts[index];
  int slot = first_slot(scratch, block_totals + TILE_Y * TILES_X, TILE_X, needed);
  if (first < count && end == count) status[FEATURES] = slot + needed;

  for (int index = first; index < end; index++) {
    GLOBAL const float *point = points + (i64)order[index] * POINT_FIELDS;
    const Place place = unpacked_place(places[order[index]]);
    for (int k = 0; k < angle_counts[index] && slot < room; k++, slot++) {
      const i64 at = (i64)TILE_Y * room + slot;
      xy[2 * at] = point[POINT_X] + shift, xy[2 * at + 1] = point[POINT_Y] + shift;
      scale[at] = point[POINT_SCALE] * pixel_size(first_octave + place.octave);
      angle[at] = angles[(i64)index * most_angles + k];
      response[at] = point[POINT_RESPONSE], depth[at] = point[POINT_DEPTH];
      octave[at] = first_octave + place.octave, layer[at] = place.layer;
    }
  }
}
