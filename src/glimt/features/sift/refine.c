// Sub-pixel keypoint localization (Brown and Lowe 2002), and the contrast and edge tests (Lowe 2004, section 4).
// Moves each candidate to the extremum of a quadratic fit, and appends those that are strong, not on an
// edge, and pass the mask and the depth gate to `points`, `places` and `keys`. Keys sort by what `keep`
// prefers, then by place, so candidates that settle on one pixel get equal keys. Also clears
// `block_totals` for orientation.c. A team takes TILE candidates of frame TILE_Y.
#include "features/sift/sift.h"
#include "primitives/maths/elementary.h"

#define MOST_STEPS 5
enum { STRONGEST, COARSE, FINE };

typedef struct { float x, y, layer, response, trace, determinant; } Fit;

FUNC Fit fit_at(GLOBAL const float *pixel, i64 plane, int pitch) {
#define D(l, j, i) difference_at(pixel + (l) * plane + (j) * pitch + (i), plane)
  const float centre = D(0, 0, 0);
  const float gx = 0.5f * (D(0, 0, 1) - D(0, 0, -1)), xx = D(0, 0, 1) + D(0, 0, -1) - 2.0f * centre;
  const float gy = 0.5f * (D(0, 1, 0) - D(0, -1, 0)), yy = D(0, 1, 0) + D(0, -1, 0) - 2.0f * centre;
  const float gl = 0.5f * (D(1, 0, 0) - D(-1, 0, 0)), ll = D(1, 0, 0) + D(-1, 0, 0) - 2.0f * centre;
  const float xy = 0.25f * (D(0, 1, 1) - D(0, 1, -1) - D(0, -1, 1) + D(0, -1, -1));
  const float xl = 0.25f * (D(1, 0, 1) - D(1, 0, -1) - D(-1, 0, 1) + D(-1, 0, -1));
  const float yl = 0.25f * (D(1, 1, 0) - D(1, -1, 0) - D(-1, 1, 0) + D(-1, -1, 0));
#undef D
  // The Hessian's cofactors. A singular fit stays where it is.
  const float cxx = yy * ll - yl * yl, cxy = xl * yl - xy * ll, cxl = xy * yl - yy * xl;
  const float cyy = xx * ll - xl * xl, cyl = xy * xl - xx * yl, cll = xx * yy - xy * xy;
  const float determinant = xx * cxx + xy * cxy + xl * cxl, gain = determinant == 0.0f ? 0.0f : -1.0f / determinant;
  Fit fit;
  fit.x = gain * (cxx * gx + cxy * gy + cxl * gl);
  fit.y = gain * (cxy * gx + cyy * gy + cyl * gl);
  fit.layer = gain * (cxl * gx + cyl * gy + cll * gl);
  fit.response = fabs(centre + 0.5f * (gx * fit.x + gy * fit.y + gl * fit.layer)) / 255.0f;
  fit.trace = xx + yy;
  fit.determinant = cll;
  return fit;
}

FUNC bool is_within(Fit fit, float limit) {  // false for NaN
  return fabs(fit.x) < limit && fabs(fit.y) < limit && fabs(fit.layer) < limit;
}

FUNC bool settle(Place *place, Fit *fit, GLOBAL const float *levels, Octave octave) {
  ROLLED for (int step = 0; step < MOST_STEPS; step++) {
    *fit = fit_at(levels + index_of(octave, *place), octave.plane, octave.pitch);
    if (is_within(*fit, 0.5f)) return 1;
    if (!is_within(*fit, 1e8f)) return 0;
    place->x += (int)rint(fit->x), place->y += (int)rint(fit->y), place->layer += (int)rint(fit->layer);
    if (place->layer < 1 || place->layer > LAYERS || place->x < MARGIN || place->x >= octave.width - MARGIN ||
        place->y < MARGIN || place->y >= octave.height - MARGIN) return 0;
  }
  return 0;
}

// The pixel that holds `position`, along an axis of `length` pixels, `ratio` of them to one of the image's.
FUNC i64 pixel_at(float position, float ratio, int length) { return min((int)((position + 0.5f) * ratio), length - 1); }

KERNEL(refine_extrema)(GLOBAL const float *restrict levels, GLOBAL const i64 *restrict octaves,
                       GLOBAL const u64 *restrict candidates, GLOBAL float *restrict points, GLOBAL u64 *restrict places,
                       GLOBAL u64 *restrict keys, GLOBAL int *restrict block_totals, GLOBAL int *restrict status,
                       int capacity, int blocks, int first_octave, int keep, float sigma, float contrast, float edge,
                       GLOBAL const u8 *restrict mask, i64 mask_step, int mask_width,
                       GLOBAL const u16 *restrict depth_words, GLOBAL const float *restrict depth_floats,
                       int depth_height, int depth_width, float depth_ratio_y, float depth_ratio_x,
                       float nearest, float farthest, float units_per_metre) {
  const i64 list = (i64)TILE_Y * capacity;
  status += TILE_Y * COUNTERS;
  if (TILE_X == 0) FOR_TEAM(b, blocks) block_totals[TILE_Y * blocks + b] = 0;
  const int count = (int)min((u32)status[CANDIDATES], (u32)capacity);
  FOR_TEAM(i, min(TILE, count - TILE_X * TILE)) {
    Place place = unpacked_place(candidates[list + TILE_X * TILE + i]);
    const Octave octave = octave_at(octaves, place.octave, TILE_Y);
    Fit fit;
    if (!settle(&place, &fit, levels, octave) || fit.response * LAYERS < contrast) continue;
    if (fit.determinant <= 0.0f || fit.trace * fit.trace * edge >= (edge + 1.0f) * (edge + 1.0f) * fit.determinant) continue;

    const float size = pixel_size(first_octave + place.octave);
    const float x = (place.x + fit.x) * size + origin_of(first_octave);
    const float y = (place.y + fit.y) * size + origin_of(first_octave);
    if (mask && !mask[TILE_Y * mask_step + (i64)(y + 0.5f) * mask_width + (int)(x + 0.5f)]) continue;
    float reading = 0.0f;
    if (depth_width) {
      const i64 row = (i64)TILE_Y * depth_height + pixel_at(y, depth_ratio_y, depth_height);
      const i64 at = row * depth_width + pixel_at(x, depth_ratio_x, depth_width);
      reading = depth_words ? (float)depth_words[at] : depth_floats[at];
      if (!(reading >= nearest && reading <= farthest)) continue;
    }

    const i64 slot = list + global_add(status + POINTS, 1);
    const float scale = sigma * element(power_of_two(splat((place.layer + fit.layer) / LAYERS)), 0);
    GLOBAL float *point = points + slot * POINT_FIELDS;
    point[POINT_X] = x, point[POINT_Y] = y, point[POINT_SCALE] = scale;
    point[POINT_RESPONSE] = fit.response, point[POINT_DEPTH] = reading / units_per_metre;
    places[slot] = packed_place(place);
    const int measure = float_bits(keep == STRONGEST ? fit.response : scale * size);
    keys[slot] = (u64)(keep == FINE ? measure : LARGEST_INT - 1 - measure) << 33 | (u64)index_of(octave, place);
  }
}
