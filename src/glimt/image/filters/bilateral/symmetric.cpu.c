// bilateral.c for small windows on the CPU, with the same bytes. Two pixels give each other the same weight, so it
// is found once, by the upper one of the two, or in one row by the left, and kept until the other needs it.
// A team makes TILE_W x TILE_H pixels of frame TILE_Z, row by row.
#include "image/filters/bilateral/sums.h"

#define GROUP (2 * RUN * VECTOR)                                     // weights that are found together
#define LINE ((TILE_W + HALO + GROUP - 1) / GROUP * GROUP + VECTOR)  // the last term is against aliasing
#define SIDE (2 * HALO + 1)
#define PIXELS_AT(y, x) pixels_at(tile + (HALO + (y)) * SPAN + HALO + (x), ROWS * SPAN)
#define is_in_window(dy, dx) (!DISK || (dy) * (dy) + (dx) * (dx) <= HALO * HALO)

// The weights between row y and row y + dy. They are kept for dy + 1 rows, in a ring for each dy. Line HALO + dx is for
// the pixels dx apart, and is indexed by the right one of the two.
typedef float Lines[SIDE][LINE];
FUNC Lines *lines_of(Lines *rings, int y, int dy) { return rings + dy * (dy + 1) / 2 + (y + HALO) % (dy + 1); }

FUNC void find_weights(Lines *rings, const Stored *tile, int y, int width, float falloff) {
  ROLLED for (int dy = max(-y, 0); dy <= HALO; dy++) ROLLED for (int dx = dy ? -HALO : 1; dx <= HALO; dx++) {
    if (!is_in_window(dy, dx)) continue;
    float *line = (*lines_of(rings, y, dy))[HALO + dx];
    const int first = min(-dx, 0), count = width + max(dx, -dx);
    ROLLED for (int i = 0; i < count; i += GROUP) {
      Floats weights[2 * RUN];
      UNROLLED(k, 2 * RUN) weights[k] = distance_of(PIXELS_AT(y + dy, first + dx + i + k * VECTOR), PIXELS_AT(y, first + i + k * VECTOR));
      to_gaussians(weights, 2 * RUN, falloff);
      UNROLLED(k, 2 * RUN) store_floats(line + i + k * VECTOR, weights[k]);
    }
  }
}

FUNC Sums term_at(Lines *rings, const Stored *tile, int y, int x, int dy, int dx, Pixels centre) {
  const bool is_own = dy > 0 || (dy == 0 && dx > 0);
  const float *line = is_own ? (*lines_of(rings, y, dy))[HALO + dx] : (*lines_of(rings, y + dy, -dy))[HALO - dx];
  return term_with(load_floats(line + x + max(dx, 0)), PIXELS_AT(y + dy, x + dx), centre);
}

KERNEL(bilateral_symmetric)(GLOBAL const OUT *restrict src, GLOBAL OUT *restrict dst, int width, int height, int radius, int mode,
                            float cval, float hole, float space_falloff, float value_falloff) {
  SHARED Stored tile[CHANNELS * ROWS * SPAN + LINE];  // a group may read past the last row
  SHARED Lines rings[(HALO + 1) * (HALO + 2) / 2];
  const Frame frame = {width, height, mode, cval, hole};
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H, tile_w = min(TILE_W, width - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * width * CHANNELS;
  dst += (i64)TILE_Z * height * width * CHANNELS;
  float nearness[SIDE];
  UNROLLED(k, SIDE) nearness[k] = gaussian(splat(k - HALO), space_falloff)[0];
  fill_tile(tile, src, frame, y0 - HALO, x0 - HALO);

  ROLLED for (int y = -HALO; y < tile_h; y++) {
    find_weights(rings, tile, y, tile_w, value_falloff);
    if (y >= 0) ROLLED for (int x = 0; x < tile_w; x += VECTOR) {
      const Pixels centre = PIXELS_AT(y, x);
      Sums sums = {0};
      UNROLLED(column, SIDE) {
        const int dx = column - HALO;
        add_one(&sums, dx ? term_at(rings, tile, y, x, 0, dx, centre) : centre_term(centre), nearness[column]);
        UNROLLED(dy, HALO + 1) if (dy && is_in_window(dy, dx))
          add_pair(&sums, term_at(rings, tile, y, x, -dy, dx, centre), term_at(rings, tile, y, x, dy, dx, centre), nearness[column] * nearness[HALO + dy]);
      }
      store_means(dst, src, frame, y0 + y, x0 + x, sums, centre);
    }
  }
}
