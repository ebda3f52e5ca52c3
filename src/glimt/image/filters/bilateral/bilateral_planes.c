// planes[frame][row][channel][x] holds a frame's prepared pixels, with `radius` rows and columns of border before them,
// and more after. `pitch` is a multiple of VECTOR. A team makes row TILE_X of frame TILE_Y.
#include "image/filters/bilateral/pixels.h"

KERNEL(bilateral_planes)(GLOBAL const OUT *restrict src, GLOBAL int *restrict planes, int width, int height, int radius,
                         int mode, float cval, float hole, int pitch) {
  const Frame frame = {width, height, mode, cval, hole};
  GLOBAL Stored *row = (GLOBAL Stored *)planes + ((i64)TILE_Y * TILES_X + TILE_X) * CHANNELS * pitch;
  src += (i64)TILE_Y * height * width * CHANNELS;
  FOR_X(i, pitch / VECTOR) {
    const Pixels pixels = prepared(any_pixels(src, frame, TILE_X - radius, i * VECTOR - radius), frame);
    UNROLLED(c, CHANNELS) store_floats(row + c * pitch + i * VECTOR, pixels.of[c]);
  }
}
