// Fills the tables of taps.h. Table TILE_Y comes from two Stretches, down and across. Taps stay within the image
// and the stretch, and their weights sum to 1, as in Pillow. With `antialias`, shrinking widens the filter.
// A team makes TILE windows.
#include "image/resample/filters.h"
#include "image/resample/resize/taps.h"

// `reach` is where the weights end, and `scale` is source pixels for each result pixel.
FUNC float tap_weight(int filter, float distance, float reach, float scale) {
  if (filter == PIXEL_ONLY) return 1;
  if (filter == AREA) return max(min(reach - distance, min(scale, 1.0f)), 1e-30f);  // the overlap
  return element(filter_weight(filter, splat(min(distance / (reach / filter), (float)filter))), 0);
}

// It rounds the running sum, so that errors do not add up and the total is exactly 1.
FUNC void round_weights(GLOBAL float *weights, int count) {
  float sum = 0, given = 0;
  for (int t = 0; t < count; t++) {
    sum += weights[t];
    const float rounded = sum + STEP_ROUNDER - STEP_ROUNDER;
    weights[t] = rounded - given, given = rounded;
  }
}

KERNEL(find_taps)(GLOBAL const Stretch *restrict stretches, GLOBAL Window *restrict windows, GLOBAL float *restrict weights,
                  TableShape shape, int height, int width, int chosen_filter, int antialias, int for_bytes) {
  const int total = shape.rows + shape.columns;
  FOR_X(k, min(TILE, total - TILE_X * TILE)) {
    const int entry = TILE_X * TILE + k, is_across = entry >= shape.rows, place = entry - is_across * shape.rows;
    const int side = is_across ? width : height, step = is_across ? shape.columns : 1;
    const Stretch stretch = stretches[2 * TILE_Y + is_across];
    const int low = (int)min(max(stretch.start >> 16, (i64)0), (i64)side);
    const int high = (int)min(max((stretch.start + stretch.length + 65535) >> 16, (i64)low), (i64)side);

    // The centre is start + (index + 1/2) * length / count. Floats would lose its fraction in a large image.
    const int index = place - stretch.offset;
    const i64 odd = 2 * (i64)index + 1, halves = 2 * (i64)stretch.count, rest = odd * (stretch.length % halves);
    const i64 centre = stretch.start + odd * (stretch.length / halves) + rest / halves;
    Window window;
    window.first = index < 0 || (index < stretch.count && centre < 0) ? low : high, window.count = 0;

    if (index >= 0 && index < stretch.count && centre >= 0 && centre >> 16 < side) {
      const int pixel = (int)(centre >> 16);
      const float past_its_centre = ((float)((int)(centre & 65535) - 32768) + (float)(rest % halves) / (float)halves) / 65536;
      const float scale = (float)stretch.length / (float)stretch.count / 65536;
      const bool copies = stretch.length == (i64)stretch.count << 16 && !(stretch.start & 65535);
      const int filter = copies ? PIXEL_ONLY : chosen_filter;
      const float reach = filter == AREA ? 0.5f + 0.5f * scale : filter * (antialias ? max(scale, 1.0f) : 1.0f);
      const float before = max(floor(past_its_centre - reach) + 1, -(float)side);
      const float after = min(-floor(-past_its_centre - reach), (float)side);
      window.first = max(pixel + min((int)before, 0), low);
      window.count = min(min(pixel + max((int)after, 1), high) - window.first, is_across ? shape.most_across : shape.most_down);

      GLOBAL float *taps = weights + TILE_Y * weights_in_table(shape) + (is_across ? weights_down(shape) + place : (i64)place * shape.most_down);
      float sum = 0, lost = 0;  // Kahan's, since a window may have millions of taps
      for (int t = 0; t < window.count; t++) {
        const float weight = tap_weight(filter, fabs((float)(window.first + t - pixel) - past_its_centre), reach, scale);
        const float term = weight - lost, next = sum + term;
        lost = next - sum - term, sum = next;
        taps[(i64)t * step] = weight;
      }
      for (int t = 0; t < window.count; t++) taps[(i64)t * step] /= sum;
      if (for_bytes && !is_across) {
        if (window.count <= MOST_ROUNDED_TAPS) round_weights(taps, window.count);
        if (window.count % 2) taps[window.count++] = 0;
      }
    }
    windows[(i64)TILE_Y * total + entry] = window;
  }
}
