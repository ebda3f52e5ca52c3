// Moves each candidate to the extremum of a quadratic fit, and appends those that are strong, not on an
// edge and not masked to `points`, `places` and `keys`. Keys sort by falling response, then by place,
// so candidates that settle on one pixel get equal keys. Also clears `block_totals` for orientation.c.
// A team takes TILE candidates.
#include "features/sift.h"
#include "primitives/maths.h"

#define MOST_STEPS 5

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

KERNEL(refine_extrema)(GLOBAL const float *restrict levels, GLOBAL const i64 *restrict octaves,
                       GLOBAL const u64 *restrict candidates, GLOBAL const u8 *restrict mask,
                       GLOBAL float *restrict points, GLOBAL u64 *restrict places, GLOBAL u64 *restrict keys,
                       GLOBAL int *restrict block_totals, GLOBAL int *restrict status, int capacity, int blocks,
                       int mask_width, int first_octave, float sigma, float contrast, float edge) {
  if (TILE_X == 0) FOR_TEAM(b, blocks) block_totals[b] = 0;
  const int count = (int)min((u32)status[CANDIDATES], (u32)capacity);
  FOR_TEAM(i, min(TILE, count - TILE_X * TILE)) {
    Place place = unpacked_place(candidates[TILE_X * TILE + i]);
    const Octave octave = octave_at(octaves, place.octave);
    Fit fit;
    if (!settle(&place, &fit, levels, octave) || fit.response * LAYERS < contrast) continue;
    if (fit.determinant <= 0.0f || fit.trace * fit.trace * edge >= (edge + 1.0f) * (edge + 1.0f) * fit.determinant) continue;

    const float size = pixel_size(first_octave + place.octave);
    const float x = (place.x + fit.x) * size + origin_of(first_octave);
    const float y = (place.y + fit.y) * size + origin_of(first_octave);
    if (mask && !mask[(i64)(y + 0.5f) * mask_width + (int)(x + 0.5f)]) continue;

    const int slot = global_add(status + POINTS, 1);
    GLOBAL float *point = points + (i64)slot * POINT_FIELDS;
    point[POINT_X] = x, point[POINT_Y] = y, point[POINT_RESPONSE] = fit.response;
    point[POINT_SCALE] = sigma * element(power_of_two(splat((place.layer + fit.layer) / LAYERS)), 0);
    places[slot] = packed_place(place);
    keys[slot] = (u64)(LARGEST_INT - 1 - float_bits(fit.response)) << 33 | (u64)index_of(octave, place);
  }
}
