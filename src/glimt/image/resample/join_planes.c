// The reverse of split_planes.c. Where alpha is not above 0 the colours become 0, and where holes have over half
// of the weight the pixel becomes `hole`. A team makes TILE pixels of image TILE_Y.
#include "image/resample/planes.h"
#include "primitives/pixels/store.h"

KERNEL(join_planes)(GLOBAL OUT *restrict image, GLOBAL const float *restrict planes, i64 count, int channels, int planar,
                    int weighting, float hole) {
  const i64 first = (i64)TILE_X * TILE, next_channel = planar ? count : 1;
  const int next_pixel = planar ? 1 : channels, colors = channels - (weighting == BY_ALPHA);
  image += TILE_Y * count * channels + first * next_pixel;
  planes += TILE_Y * count * (channels + (weighting == BY_HOLES)) + first;
  FOR_X(i, (int)min(count - first, (i64)TILE)) {
    const float weight = weighting == EVENLY ? 1.0f : planes[colors * count + i];
    for (int c = 0; c < channels; c++) {
      float value = planes[c * count + i];
      if (weighting == BY_ALPHA && c < colors) value = weight > 0 ? value / weight : 0.0f;
      if (weighting == BY_HOLES) value = weight >= 0.5f ? value / weight : hole;
      store_some(image + (i64)i * next_pixel + c * next_channel, splat(value), 1);
    }
  }
}
