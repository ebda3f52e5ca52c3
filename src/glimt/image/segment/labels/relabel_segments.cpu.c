// The third step of labelling on the CPU: replaces each segment's provisional label by its component's number.
// A team takes tile TILE_X of frame TILE_Y.
#include "image/segment/labels/equivalences.h"

KERNEL(relabel_segments)(GLOBAL int *restrict memory, GLOBAL int *restrict forests, GLOBAL const Ends *restrict ends, int height, int columns) {
  int *labels = frame_of(memory, TILE_Y, height, columns).labels;
  const int *numbers = forest_of(forests, TILE_Y, height, columns), end = ends[(i64)TILE_Y * TILES_X + TILE_X].segments;
  for (int segment = first_segment(TILE_X, columns); segment < end; segment++) labels[segment] = numbers[labels[segment]];
}
