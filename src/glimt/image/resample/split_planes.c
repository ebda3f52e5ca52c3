// Images of `count` pixels, interleaved or `planar`, to the weighted planes of planes.h. A pixel is a hole if
// all its channels equal `hole`, or, where that is NaN, if any is NaN. A team takes TILE pixels of image TILE_Y.
#include "image/resample/planes.h"

KERNEL(split_planes)(GLOBAL const IN *restrict image, GLOBAL float *restrict planes, i64 count, int channels, int planar,
                     int weighting, float hole) {
  const i64 first = (i64)TILE_X * TILE, next_channel = planar ? count : 1;
  const int next_pixel = planar ? 1 : channels;
  image += TILE_Y * count * channels + first * next_pixel;
  planes += TILE_Y * count * (channels + (weighting == BY_HOLES)) + first;
  FOR_X(i, (int)min(count - first, (i64)TILE)) {
    GLOBAL const IN *pixel = image + (i64)i * next_pixel;
    float weight = weighting == BY_ALPHA ? (float)pixel[(channels - 1) * next_channel] : 1.0f;
    if (weighting == BY_HOLES) {
      int matches = 0;
      for (int c = 0; c < channels; c++) {
        const float value = pixel[c * next_channel];
        matches += hole == hole ? value == hole : value != value;
      }
      weight = matches < (hole == hole ? channels : 1);
    }
    const int colors = channels - (weighting == BY_ALPHA);
    for (int c = 0; c < colors; c++) {
      const float value = pixel[c * next_channel];
      planes[c * count + i] = weighting == EVENLY ? value : weight == 0 ? 0.0f : value * weight;  // junk may be NaN
    }
    if (weighting != EVENLY) planes[colors * count + i] = weight;
  }
}
