// Sub-pixel keypoint localization (Brown and Lowe 2002), and the contrast and edge tests (Lowe 2004, section 4).
// Moves each candidate to the extremum of a quadratic fit, and appends those that are strong, not on an
// edge, and pass the mask and the depth gate to `points`, `places` and `keys`. Keys sort by what `keep`
// prefers, then by place, so candidates that settle on one pixel get equal keys. Also clears
// `block_totals` for orientation.c. A team takes TILE candidates of frame TILE_Y, at most 32, a step at a time.
//
// Candidates of the top layer have yet to be compared with the layer above, which needs the last level. With a RADIUS,
// that level is not stored, and `taps` make it from the one before.
#include "features/sift/sift.h"
#include "features/sift/last_level.h"
#include "primitives/maths/elementary.h"

#define MOST_STEPS 5
enum { STRONGEST, COARSE, FINE };

typedef struct { float x, y, layer, response, trace, determinant; } Fit;

// `above` holds the 3x3 differences of the next layer.
FUNC Fit fit_at(GLOBAL const float *pixel, i64 plane, int pitch, const float *above) {
#define D(l, j, i) ((l) > 0 ? above[4 + 3 * (j) + (i)] : difference_at(pixel + (l) * plane + (j) * pitch + (i), plane))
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

FUNC bool is_outdone(float centre, const float *above) {
  float rival = 0.0f;
  UNROLLED(k, 9) rival = max(rival, centre > 0.0f ? above[k] : -above[k]);
  return rival > fabs(centre);
}

// False if the fit leads out of the octave.
FUNC bool move(Place *place, Fit fit, Octave octave) {
  if (!is_within(fit, 1e8f)) return 0;
  place->x += (int)rint(fit.x), place->y += (int)rint(fit.y), place->layer += (int)rint(fit.layer);
  return place->layer >= 1 && place->layer <= LAYERS && place->x >= MARGIN && place->x < octave.width - MARGIN &&
         place->y >= MARGIN && place->y < octave.height - MARGIN;
}

// A bit for each candidate that takes a step, and for each of those that needs a patch.
typedef struct { int moving, patched; } Step;

FUNC void enlist(IN_SHARED Step *step, int i, IN_SHARED Patch *patch, GLOBAL const float *levels, Octave octave, Place place) {
  UNROLLED(l, 3) UNROLLED(j, 3) prefetch_row(levels + index_of(octave, place) + (l - 1) * octave.plane + (j - 1) * octave.pitch, 0, 0);
  shared_add(&step->moving, (int)(1u << i));
  if (RADIUS && place.layer == LAYERS) shared_add(&step->patched, (int)(1u << i)), find_rows(patch, levels, octave, place);
}

// The pixel that holds `position`, along an axis of `length` pixels, `ratio` of them to one of the image's.
FUNC i64 pixel_at(float position, float ratio, int length) { return min((int)((position + 0.5f) * ratio), length - 1); }

KERNEL(refine_extrema)(GLOBAL const float *restrict levels, GLOBAL const i64 *restrict octaves,
                       GLOBAL const u64 *restrict candidates, GLOBAL float *restrict points, GLOBAL u64 *restrict places,
                       GLOBAL u64 *restrict keys, GLOBAL int *restrict block_totals, GLOBAL int *restrict status,
                       Table taps, int capacity, int blocks, int first_octave, int keep, float sigma, float contrast, float edge,
                       GLOBAL const u8 *restrict mask, i64 mask_step, int mask_width,
                       GLOBAL const u16 *restrict depth_words, GLOBAL const float *restrict depth_floats,
                       int depth_height, int depth_width, float depth_ratio_y, float depth_ratio_x,
                       float nearest, float farthest, float units_per_metre) {
  SHARED Place at_present[TILE];
  SHARED Patch patches[TILE];
  SHARED Step steps[MOST_STEPS + 1];
  const i64 list = (i64)TILE_Y * capacity;
  status += TILE_Y * COUNTERS;
  if (TILE_X == 0) FOR_TEAM(b, blocks) block_totals[TILE_Y * blocks + b] = 0;
  const int count = min(TILE, (int)min((u32)status[CANDIDATES], (u32)capacity) - TILE_X * TILE);
  FOR_TEAM_UP_TO(s, MOST_STEPS + 1, MOST_STEPS + 1) steps[s].moving = steps[s].patched = 0;
  team_sync();
  FOR_TEAM_UP_TO(i, count, TILE) {
    const Place place = at_present[i] = unpacked_place(candidates[list + TILE_X * TILE + i]);
    enlist(steps, i, patches + i, levels, octave_at(octaves, place.octave, TILE_Y), place);
  }
  team_sync();

  ROLLED for (int step = 0; step < MOST_STEPS && steps[step].moving; step++) {
    ROLLED for (u32 left = steps[step].patched, turn = 0; left; left &= left - 1, turn++) if (turn % TEAM_Y == LANE_Y) {
      const Place place = at_present[lowest_bit(left)];
      sum_columns(patches + lowest_bit(left), levels, octave_at(octaves, place.octave, TILE_Y), place, taps.at);
    }
    team_sync();
    FOR_TEAM_UP_TO(i, count, TILE) if (steps[step].moving >> i & 1) {
      Place place = at_present[i];
      const Octave octave = octave_at(octaves, place.octave, TILE_Y);
      GLOBAL const float *pixel = levels + index_of(octave, place), *next = pixel + octave.plane - octave.pitch - 1;
      float above[9];
      if (steps[step].patched >> i & 1) sum_rows(above, patches + i, taps.at);
      else UNROLLED(k, 9) above[k] = next[octave.plane + k / 3 * octave.pitch + k % 3];
      UNROLLED(k, 9) above[k] -= next[k / 3 * octave.pitch + k % 3];
      const Fit fit = fit_at(pixel, octave.plane, octave.pitch, above);
      if (step == 0 && is_outdone(difference_at(pixel, octave.plane), above)) continue;
      if (!is_within(fit, 0.5f)) {
        if (move(&place, fit, octave)) at_present[i] = place, enlist(steps + step + 1, i, patches + i, levels, octave, place);
        continue;
      }

      if (fit.response * LAYERS < contrast) continue;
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
    team_sync();
  }
}
