// Where in the source each result pixel comes from. MAPPING says how that is known.
#define VECTORIZED 1
#include "geometry/camera.h"

#define ONE_MATRIX 0
#define MATRICES 1  // one for each image
#define TABLE 2     // of (x, y)
#define LENSES 3    // a camera for the source, of model SOURCE_LENS, and one for the result, of model TARGET_LENS

// A 3 x 3 matrix from the result to the source, row by row, as the sum of two. matrices.py rounds `high` so
// that its products with a pixel, and their sums, are exact. `whole` is the sum, rounded.
typedef struct {
  float whole[9], high[9], low[9];
  int is_affine;
} Homography;

// The pixel at or before a point, and how far past it the point lies. Where no point exists, x is NOWHERE.
typedef struct {
  Ints x, y;
  Floats past_x, past_y;
} Place;
#define NOWHERE (-LARGEST_INT)

// The point (x + more_x, y + more_y). With one tap, the place is the nearest pixel instead.
FUNC Place place_at(Floats x, Floats y, Floats more_x, Floats more_y, Truth exists) {
  const Truth is_sound = exists & (fabs(x) < 0x1p30f) & (fabs(y) < 0x1p30f);
  Floats left = floor(x), top = floor(y);
  Place place;
  place.past_x = x - left, place.past_y = y - top;
  if (PRECISE) {
    // Adding 3 rounds to a grid, so that the noise in a matrix of a right angle leaves no trace.
    const Floats past_x = place.past_x + more_x + 3 - 3, past_y = place.past_y + more_y + 3 - 3;
    const Floats carry_x = floor(past_x + (TAPS == 1 ? 0.5f : 0.0f)), carry_y = floor(past_y + (TAPS == 1 ? 0.5f : 0.0f));
    left += carry_x, top += carry_y;
    place.past_x = past_x - carry_x, place.past_y = past_y - carry_y;
  }
  place.x = is_sound ? to_ints(left) : splat_int(NOWHERE), place.y = to_ints(top);
  return place;
}

FUNC Floats row_times(const float *m, int row, Floats x, Floats y) {
  return fma(splat(m[3 * row + 1]), y, fma(splat(m[3 * row]), x, splat(m[3 * row + 2])));
}

// With PRECISE, a second step finds what rounding lost: in a large image 1e-4 pixels, which is levels of uint16.
FUNC Place through_matrix(Homography m, Floats x, Floats y) {
  Floats nearness = splat(1), at[2], more[2];
  if (!m.is_affine) nearness = 1 / row_times(m.whole, 2, x, y);
  UNROLLED(k, 2) {
    at[k] = row_times(m.whole, k, x, y) * nearness;
    const Floats high = fma(-at[k], row_times(m.high, 2, x, y), row_times(m.high, k, x, y));
    const Floats low = fma(-at[k], row_times(m.low, 2, x, y), row_times(m.low, k, x, y));
    more[k] = min(max((high + low) * nearness, splat(-0x1p20f)), splat(0x1p20f));
  }
  return place_at(at[0], at[1], more[0], more[1], nearness > 0);  // else beyond the horizon
}

// The pixels from `x` on, in a row of `width`.
FUNC Place through_table(GLOBAL const float *row, int x, int width) {
  float pairs[2 * VECTOR], xs[VECTOR], ys[VECTOR];
  if (x + VECTOR <= width) UNROLLED(i, 2 * VECTOR) pairs[i] = row[2 * x + i];
  else for (int i = 0; i < 2 * VECTOR; i++) pairs[i] = row[2 * min(x + i / 2, width - 1) + i % 2];
  UNROLLED(i, VECTOR) xs[i] = pairs[2 * i], ys[i] = pairs[2 * i + 1];
  return place_at(load_floats(xs), load_floats(ys), splat(0), splat(0), splat(1) > 0);
}

// `m` turns the target's rays to the source's frame. For an ideal target it takes the pixels themselves.
FUNC Place through_lenses(Camera source, Camera target, Homography m, Floats x, Floats y) {
  source.model = SOURCE_LENS, target.model = TARGET_LENS;  // constants, which drop the other models' code
  Vec2 pixel;
  Truth is_seen;
  if (TARGET_LENS != IDEAL_PINHOLE) {
    is_seen = project(source, mat_vec(mat3_at(m.whole, 3), ray_of(target, x, y)), &pixel);
  } else if (m.is_affine) {
    is_seen = project(source, vec3(row_times(m.whole, 0, x, y), row_times(m.whole, 1, x, y), 1), &pixel);
  } else {
    is_seen = project(source, vec3(row_times(m.whole, 0, x, y), row_times(m.whole, 1, x, y), row_times(m.whole, 2, x, y)), &pixel);
  }
  return place_at(pixel.x, pixel.y, splat(0), splat(0), is_seen);
}
