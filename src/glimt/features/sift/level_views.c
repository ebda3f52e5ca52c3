// What SIFT derives from a dense Gaussian level and never stores. With `above`, the next level, `first` gets
// their difference. Otherwise `first` and `second` get the gradient's length and angle; 0 on the outermost
// pixels, which do not vote. A team makes TILE pixels of row TILE_Y.
#include "primitives/maths/elementary.h"

KERNEL(view_level)(GLOBAL const float *restrict level, GLOBAL const float *restrict above, GLOBAL float *restrict first,
                   GLOBAL float *restrict second, int width, int height) {
  FOR_X(i, min(TILE, width - TILE_X * TILE)) {
    const int x = TILE_X * TILE + i;
    const i64 at = (i64)TILE_Y * width + x;
    if (above) {
      first[at] = above[at] - level[at];
      continue;
    }
    const bool is_inside = x > 0 && x + 1 < width && TILE_Y > 0 && TILE_Y + 1 < height;
    const float dx = is_inside ? level[at + 1] - level[at - 1] : 0.0f, dy = is_inside ? level[at + width] - level[at - width] : 0.0f;
    const Polar gradient = to_polar(splat(dx), splat(dy));
    const float turns = element(gradient.turns, 0), angle = (turns < 0.0f ? turns + 1.0f : turns) * TWO_PI;
    first[at] = dx == 0.0f && dy == 0.0f ? 0.0f : element(gradient.length, 0);
    second[at] = angle < TWO_PI ? angle : 0.0f;
  }
}
