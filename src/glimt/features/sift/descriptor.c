// The SIFT descriptor (Lowe 2004, section 6), and RootSIFT (Arandjelovic and Zisserman 2012).
// Describes each keypoint from its public fields: gradients vote trilinearly into 4 x 4 cells of 8
// directions, which are normalised, clipped, normalised again (by ROOT: L1, then a square root) and
// stored as VALUE: floats of length 1, or bytes 512 times those. With RECTANGLES, `sizes` holds the width
// and height that the cells tile, upright. A team takes one keypoint of frame TILE_Y at a time.
#include "features/sift/sift.h"
#include "features/sift/descriptor_bins.h"

#define REACH 2.5f  // in cells, from the centre

#define ROWS_AHEAD 6

// Sums over a descriptor are exact in this fixed point, so they do not depend on the team's size.
#define ONE 2097152.0f
enum { LARGEST, FIRST_NORM, SECOND_NORM, TOTALS };

// The part of `v` beyond its floor, which goes to `whole`. A whole number may come out as its lower
// neighbour and 1, which interpolation does not mind.
FUNC Floats split(Floats v, Ints *whole) {
  const Floats rounded = (v - 0.5f) + ROUNDER;
  *whole = float_bits(rounded) - ROUNDER_BITS;
  return v - (rounded - ROUNDER);
}

// VECTOR pixels at (column, row), in cells from the centre. Those that may not vote, or lie out of reach,
// go to cell (0, 0) and its three neighbours with no weight, which spares a branch.
FUNC void vote(IN_SHARED int *votes, Polar gradient, Floats column, Floats row, float turns, float unit, Ints may_vote) {
  Ints cell_column, cell_row, direction;
  const Ints inside = (max(fabs(column), fabs(row)) < REACH) & may_vote;
  const Floats right = split(column + REACH, &cell_column), down = split(row + REACH, &cell_row);
  const Floats past = split(8.0f * (turns - gradient.turns), &direction), onward = inside ? past : splat(0);
  const Floats falloff = power_of_two(fma(column, column, row * row) * (-LOG2_E / 8));
  const Floats weight = inside ? gradient.length * unit * falloff : splat(0);
  const Floats lower = weight * down, upper = weight - lower;
  const Floats corners[4] = {upper - upper * right, upper * right, lower - lower * right, lower * right};
  Ints amounts[8];
  UNROLLED(c, 4) {
    const Ints next = float_bits(fma(corners[c], onward, splat(ROUNDER)));  // rounded, plus ROUNDER_BITS
    amounts[2 * c] = float_bits(corners[c] + ROUNDER) - next;
    amounts[2 * c + 1] = next - ROUNDER_BITS;
  }
  add_votes(votes, inside ? cell_row * 5 + cell_column : splat_int(0), direction, amounts);
}

FUNC float off_zero(float v) { return fabs(v) < 1e-6f ? 1e-6f : v; }

// A keypoint's rotated square: on each row, the pixels between two pairs of parallel edges. Offsets are from its centre.
typedef struct {
  float slope_a, reach_a, slope_b, reach_b;  // of the edges
  float along, across, turns, unit;          // the cells' axes, their direction, and a vote's weight
  int top, bottom, left, right;              // the part that lies inside the level
  int pitch, x;
  i64 centre;
} Square;

FUNC Square square_at(Octave octave, Place place, float scale, float angle) {
  const float cell = 3.0f * scale, half_side = REACH * cell, turns = angle / TWO_PI;
  const float cosine = sine_of_turns(turns + 0.25f), sine = sine_of_turns(turns);
  const int radius = (int)(half_side * (fabs(cosine) + fabs(sine)));
  const Square square = {
      -sine / off_zero(cosine), half_side / fabs(off_zero(cosine)), cosine / off_zero(sine), half_side / fabs(off_zero(sine)),
      cosine / cell, sine / cell, turns, vote_unit(cell + 1.0f),
      max(-radius, 1 - place.y), min(radius, octave.height - 2 - place.y), 1 - place.x, octave.width - 2 - place.x,
      octave.pitch, place.x, index_of(octave, place)};
  return square;
}

FUNC void gather_votes(IN_SHARED int *votes, GLOBAL const float *levels, Square s) {
  UNROLLED(j, ROWS_AHEAD) prefetch_row(levels + s.centre + (s.top + j - 1) * s.pitch, s.top, -s.top);
  FOR_Y(j, s.bottom - s.top + 1) {
    const float dy = (float)(s.top + j);
    const int left = max(s.left, -(int)floor(min(s.reach_a - s.slope_a * dy, s.reach_b - s.slope_b * dy)));
    const int right = min(s.right, (int)floor(min(s.reach_a + s.slope_a * dy, s.reach_b + s.slope_b * dy)));
    GLOBAL const float *row = levels + s.centre + ((s.top + j) * s.pitch - s.x);
    prefetch_row(row + s.x + (ROWS_AHEAD - 1) * s.pitch, left - 8, right + 8);
    for (int x = left + LANE_X * VECTOR; x <= right; x += TEAM_X * VECTOR) {
      const Floats dx = to_floats(x + RAMP);
      vote(votes, gradient_at(row, s.x + x, s.pitch, 1.0f, 1.0f), fma(dx, splat(s.along), splat(dy * s.across)),
           fma(dx, splat(-s.across), splat(dy * s.along)), s.turns, s.unit, x + RAMP <= right);
    }
  }
}

// Gradients are scaled as they would be if the rectangle were stretched to a square.
FUNC void gather_upright_votes(IN_SHARED int *votes, GLOBAL const float *centre, Octave octave, Place place, float cell_x, float cell_y) {
  const float unit = vote_unit(sqrt((cell_x + 1.0f) * (cell_y + 1.0f))), longer = max(cell_x, cell_y);
  const int reach_x = (int)(REACH * cell_x), reach_y = (int)(REACH * cell_y);
  const int left = max(-reach_x, 1 - place.x), right = min(reach_x, octave.width - 2 - place.x);
  const int top = max(-reach_y, 1 - place.y), bottom = min(reach_y, octave.height - 2 - place.y);
  FOR_Y(j, bottom - top + 1) for (int x = left + LANE_X * VECTOR; x <= right; x += TEAM_X * VECTOR) {
    GLOBAL const float *row = centre + ((top + j) * octave.pitch - place.x);
    vote(votes, gradient_at(row, place.x + x, octave.pitch, cell_x / longer, cell_y / longer), to_floats(x + RAMP) / cell_x,
         splat((top + j) / cell_y), 0.0f, unit, x + RAMP <= right);
  }
}

FUNC float team_total(IN_SHARED int *total, int mine) {
  shared_add(total, mine);
  team_sync();
  return max(*total, 1) / ONE;
}

#define MINE (128 / TEAM)  // a lane holds elements LANE, LANE + TEAM, ...

FUNC void normalize(GLOBAL VALUE *descriptor, float *values, IN_SHARED int *totals) {
  const float gain = 1.0f / max(totals[LARGEST], 1);
  int sum = 0;
  for (int m = 0; m < MINE; m++) values[m] *= gain, sum += (int)rint(values[m] * values[m] * ONE);
  const float limit = 0.2f * sqrt(team_total(totals + FIRST_NORM, sum));
  sum = 0;
  for (int m = 0; m < MINE; m++) {
    values[m] = min(values[m], limit);
    if (ROOT) values[m] = sqrt(values[m]);
    sum += (int)rint(values[m] * values[m] * ONE);
  }
  const float to_bytes = 512.0f / sqrt(team_total(totals + SECOND_NORM, sum));
  for (int m = 0; m < MINE; m++) {
    const float value = values[m] * to_bytes;
    descriptor[LANE + m * TEAM] = sizeof(VALUE) == 1 ? (VALUE)min(255, (int)rint(value)) : (VALUE)(value / 512.0f);
  }
}

KERNEL(describe_keypoints)(GLOBAL const float *restrict levels, GLOBAL const i64 *restrict octaves,
                           GLOBAL const float *restrict xy, GLOBAL const float *restrict scale,
                           GLOBAL const float *restrict angle, GLOBAL const int *restrict octave_number,
                           GLOBAL const int *restrict layer, GLOBAL const float *restrict sizes,
                           GLOBAL const int *restrict status, GLOBAL VALUE *restrict descriptors, int room,
                           int first_octave, float shift) {
  SHARED int votes[SLOT(CELLS, 0)];
  SHARED int totals[TOTALS];
  SHARED Square square[1];
  FOR_TILES(number, min(status[TILE_Y * COUNTERS + FEATURES], room)) {
    const int index = TILE_Y * room + number;
    float shrink;
    Place place;
    Octave octave;
    if (RECTANGLES || LANE == 0) {  // one lane for all, since a square takes eight divisions
      const float origin = origin_of(first_octave) + shift;
      shrink = pixel_size(-octave_number[index]);
      place.x = (int)rint((xy[2 * index] - origin) * shrink), place.y = (int)rint((xy[2 * index + 1] - origin) * shrink);
      place.layer = layer[index], place.octave = octave_number[index] - first_octave;
      octave = octave_at(octaves, place.octave, TILE_Y);
      if (!RECTANGLES) square[0] = square_at(octave, place, scale[index] * shrink, angle[index]);
    }
    clear_bins(votes);
    FOR_TEAM_UP_TO(t, TOTALS, TOTALS) totals[t] = 0;  // PoCL 3.1 loses these stores if they follow the barrier
    team_sync();
    if (RECTANGLES) gather_upright_votes(votes, levels + index_of(octave, place), octave, place, sizes[2 * index] * shrink / 4, sizes[2 * index + 1] * shrink / 4);
    else gather_votes(votes, levels, square[0]);
    team_sync();

    float values[MINE];
    int largest = 0;
    for (int m = 0; m < MINE; m++) {
      const int sum = votes_for(votes, LANE + m * TEAM);
      values[m] = (float)max(sum, 0), largest = max(largest, sum);
    }
    shared_max(totals + LARGEST, largest);
    team_sync();
    normalize(descriptors + (i64)index * 128, values, totals);
    team_sync();  // before the next keypoint clears the totals
  }
}
