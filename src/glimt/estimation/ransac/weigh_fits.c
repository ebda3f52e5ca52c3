// Weighs the evidence for a pair's fits; two_view.h has the layouts. Team (test, pair) leaves, in
// weights[pair][test], a matrix and how it fares. The tests are those of the homography, of the fundamental
// matrix, and (PARALLAX) of that matrix on the matches off the plane, which alone can fix its epipoles.
//
// The evidence is log2 of how much likelier the errors are if the matrix is right than by chance, less what
// fitting and searching would give anyway. Chance is measured: it is how often one match's source fits another's
// target, which allows for clustered points. Sums are in fixed point, so their order does not matter.
#include "estimation/ransac/weights.h"

#define ONE 256
#define SHUFFLED_SOURCES 32
#define BANDS 8
#define NOISY_BANDS 2
#define PLANE_INLIERS_A_BIT 64
#define FREE_BITS 7  // what any evidence must reach anyway

// The team's sums. The last four start lists: three for each band, and one for each fundamental matrix.
enum { FITTING, REPEATS, SHUFFLED_FITTING, STRONGEST, EVIDENCE, IN_BAND = EVIDENCE + BANDS, FITTING_IN_BAND = IN_BAND + BANDS,
       RANKS = FITTING_IN_BAND + BANDS, TOTALS = RANKS + 2 * KEPT };

FUNC int fixed_log2(float v) {
  const int bits = float_bits(v), fraction = bits >> 15 & 255;
  return (bits >> 15) - 127 * ONE + (fraction * (ONE - fraction) * 88 >> 16);
}

// A large plane fits all these matrices, and its noise would drown the few matches that tell them apart.
FUNC GLOBAL const float *chosen_fundamental(IN_SHARED const int *ranks, GLOBAL const float *kept, int off_count) {
  const float gain = (float)max(off_count, SAMPLE) / (SAMPLE * ONE);
  int best = 0;
  float best_rank = 0.0f;
  for (int k = 0; k < 2 * KEPT; k++) {
    const float rank = fma((float)ranks[k], gain, kept[k * FIT + FIT_SCORE] / 8);
    if (rank > best_rank) best = k, best_rank = rank;
  }
  return kept + best * FIT;
}

// A point found twice, or matched by many, is evidence once.
FUNC bool repeats_an_inlier(IN_SHARED const float *sample, IN_SHARED const float *shares, int i, float limit) {
  SPLAT_MATCH(own, sample + i, SAMPLE);
  Ints repeats = splat_int(0);
  for (int j = 0; j < i; j += VECTOR) {
    LOAD_MATCH(other, sample + j, SAMPLE);
    repeats |= (j + RAMP < i) & (load_floats(shares + j) < 1.0f) &
               ((squared_length(other.source.x - own.source.x, other.source.y - own.source.y) < limit) |
                (squared_length(other.target.x - own.target.x, other.target.y - own.target.y) < limit));
  }
  return any_of(repeats);
}

// How likely a match is to fit f if it strays from the plane as far as it does, but in a random direction.
FUNC float chance_near_plane(const Floats *f, const Floats *h, Match match, float limit) {
  const Fraction stray = squared_error(HOMOGRAPHY, h, match);
  const Floats band = limit * squared_error(FUNDAMENTAL, f, match).under /
                      squared_length(row_times(f, 0, match.source), row_times(f, 1, match.source));
  const float squared_sine = element(band * stray.under / stray.over, 0);
  return !(squared_sine > 0.0f) ? 0.0f : squared_sine < 1.0f ? sqrt(squared_sine) * fma(0.36f, squared_sine, 0.64f) : 1.0f;
}

// True parallax is mostly far less than a wrong match's error, so each octave of it has its own inlier rate.
FUNC int band_of(const Floats *h, Match match, float limit) {
  const Fraction stray = squared_error(HOMOGRAPHY, h, match);
  const float times = element(stray.over / (stray.under * limit * OFF_PLANE), 0);
  return times > 0.0f ? min(max(fixed_log2(times), 0) / (2 * ONE), BANDS - 1) : BANDS - 1;
}

KERNEL(weigh_fits)(GLOBAL const float *restrict points, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                   GLOBAL const float *restrict fits, GLOBAL const float *restrict off_points,
                   GLOBAL const int *restrict off_counts, GLOBAL float *restrict weights, int pitch) {
  SHARED float sample[4 * SAMPLE], shares[SAMPLE];  // of the limit, for each squared error; 1 beyond it
  SHARED int totals[TOTALS];
  SHARED int bands[SAMPLE];  // -1 for a repeat
  const int test = TILE_X, pair = TILE_Y, off_count = test == HOMOGRAPHY ? 0 : off_counts[pair];
  const float limit = limits[pair];
  GLOBAL const float *plane = best_of(fits_of(fits, pair, HOMOGRAPHY)), *kept = fits_of(fits, pair, FUNDAMENTAL);
  points += (i64)pair * 4 * pitch, off_points += (i64)pair * 4 * pitch;
  FOR_TEAM(k, TOTALS) totals[k] = 0;
  take_sample(sample, off_points, off_count, pitch);
  team_sync();

  ROLLED for (int k = 0; k < 2 * KEPT; k++) {
    SPLAT_MATRIX(f, kept + k * FIT);
    Ints rank = splat_int(0);
    FOR_VECTORS(i, min(off_count, SAMPLE)) {
      LOAD_MATCH(match, sample + i, SAMPLE);
      const Floats slack = slack_of(squared_error(FUNDAMENTAL, f, match), limit);
      rank += to_ints(ONE * slack * slack * slack);
    }
    shared_add(totals + RANKS + k, total_of(rank));
  }
  team_sync();

  GLOBAL const float *fit = test == HOMOGRAPHY ? plane : chosen_fundamental(totals + RANKS, kept, off_count);
  SPLAT_MATRIX(m, fit);
  const int count = fit[FIT_SCORE] == 0.0f ? 0 : test == PARALLAX ? off_count : counts[pair];
  const int taken = min(count, SAMPLE), shuffled = min(taken, SHUFFLED_SOURCES);
  take_sample(sample, test == PARALLAX ? off_points : points, count, pitch);
  team_sync();

  FOR_VECTORS(i, taken) {
    LOAD_MATCH(match, sample + i, SAMPLE);
    const Floats share = 1.0f - slack_of(squared_error(test, m, match), limit);
    store_floats(shares + i, share);
    Ints by_chance = splat_int(0);
    for (int k = 0; k < shuffled; k++) {
      const int j = k * taken / shuffled;
      const Match mixed_up = {{splat(sample[j]), splat(sample[SAMPLE + j])}, match.target};
      by_chance += one_if(is_within(squared_error(test, m, mixed_up), limit) & (i + RAMP != j));
    }
    shared_add(totals + FITTING, total_of(one_if(share < 1.0f)));
    shared_add(totals + SHUFFLED_FITTING, total_of(by_chance));
  }
  team_sync();

  SPLAT_MATRIX(h, plane);
  FOR_TEAM(i, taken) {
    SPLAT_MATCH(match, sample + i, SAMPLE);
    const bool is_repeat = shares[i] < 1.0f && repeats_an_inlier(sample, shares, i, limit);
    bands[i] = is_repeat ? -1 : test == PARALLAX ? band_of(h, match, limit) : 0;
    shared_add(totals + (is_repeat ? REPEATS : IN_BAND + bands[i]), 1);
    if (!is_repeat && shares[i] < 1.0f) shared_add(totals + FITTING_IN_BAND + bands[i], 1);
  }
  team_sync();

  const int distinct = totals[FITTING] - totals[REPEATS], considered = taken - totals[REPEATS];
  FOR_TEAM(i, taken) if (bands[i] >= 0) {
    // The rate is that of the band's other matches, and of one more at the overall rate.
    const int others = totals[FITTING_IN_BAND + bands[i]] - (shares[i] < 1.0f);
    const float rate = ((float)others + (float)distinct / (float)(considered + 1)) / (float)totals[IN_BAND + bands[i]];
    float odds = 1.0f - rate;
    if (shares[i] < 1.0f) {
      float chance = (float)(totals[SHUFFLED_FITTING] + 1) / (float)(shuffled * (taken - 1) + 1);
      SPLAT_MATCH(match, sample + i, SAMPLE);
      if (test == PARALLAX) chance = max(chance, chance_near_plane(m, h, match, limit));
      // By chance, `place` is uniform from 0 to 1. True errors are mostly small: their density is taken to
      // be 0.417 / (place + 0.1).
      const float place = test == HOMOGRAPHY ? shares[i] : sqrt(shares[i]);
      odds += rate * 0.417f / ((place + 0.1f) * chance);
    }
    shared_add(totals + EVIDENCE + bands[i], fixed_log2(odds));
    shared_max(totals + STRONGEST, fixed_log2(odds));
  }
  team_sync();

  if (LANE == 0) {
    const int freedom = test == HOMOGRAPHY ? 4 : test == FUNDAMENTAL ? 7 : 2;  // so many matches fit any sample
    int samples = 0;
    for (int k = 0; k < min(freedom, considered); k++) samples += fixed_log2((float)(considered - k) / (float)(k + 1));
    // Bands nearest the plane may hold only its noise, which says nothing against the others.
    int evidence = 0;
    UNROLLED(band, BANDS) evidence = (test == PARALLAX && band <= NOISY_BANDS ? max(evidence, 0) : evidence) + totals[EVIDENCE + band];
    const float scale = (float)max(count, SAMPLE) / SAMPLE;
    // Repeated texture gives wrong matches that line up as parallax does, the more of them the larger the plane.
    if (test == PARALLAX) evidence -= (int)(ONE * max(plane[FIT_INLIERS] / (PLANE_INLIERS_A_BIT * scale) - FREE_BITS, 0.0f));
    weights += ((i64)pair * 3 + test) * WEIGHT;
    UNROLLED(k, 9) weights[k] = fit[k];
    weights[WEIGHT_INLIERS] = test == PARALLAX ? scale * (float)totals[FITTING] : fit[FIT_INLIERS];
    weights[WEIGHT_DISTINCT] = scale * (float)distinct;
    weights[WEIGHT_EVIDENCE] = (float)(evidence - freedom * totals[STRONGEST] - min(samples, MOST_SEARCHED * ONE)) / ONE;
  }
}
