// The bin of a pixel of type IN. With BINNED, bin b is from edges[b] up to, but not including, edges[b + 1], and `scale`
// is bins / (high - low). Otherwise each level of IN is a bin.
#include "image/contrast/levels.h"

// -1 for NaN, and for values outside the edges.
FUNC int bin_of(IN pixel, GLOBAL const float *edges, int bins, float low, float high, float scale) {
  if (!BINNED) return level_of(pixel);
  const float value = pixel;
  if (!(value >= low && value < high)) return -1;
  const float guess = (value - low) * scale;  // rounding may put it in a neighbour
  int bin = guess < bins ? (int)guess : bins - 1;
  while (value < edges[bin]) bin--;
  while (value >= edges[bin + 1]) bin++;
  return bin;
}
