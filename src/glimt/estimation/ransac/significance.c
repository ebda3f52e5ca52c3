// The test against chance, in the manner of a contrario RANSAC (Moisan and Stival 2004). Team (0, set) picks the
// set's best fit, and copies it to results[set][0] with its evidence: log2 of how much likelier the errors are if
// the model is right than by chance, less what fitting and searching would give anyway.
//
// Chance is measured: it is how often one match's source fits another's target, which allows for clustered points.
// Sums are in fixed point, so their order does not matter.
//
// An epipolar model also gets `planes`, the matches off that plane, and `more_fits` that were drawn from those.
// Team (1, set) weighs the same fit on them alone, since only they can fix the epipoles.

#define ONE 256
#define SHUFFLED_SOURCES 32
#define BANDS 8  // of parallax
#define NOISY_BANDS 2
#define PLANE_INLIERS_A_BIT 64
#define FREE_BITS 7       // what any evidence must reach anyway
#define MOST_SEARCHED 20  // log2 of the models that a search, with its refining, may be worth
#define IS_EPIPOLAR (ERROR_DIMENSIONS == 1)

// The team's sums. The last four start lists: three for each band, and one for each fit.
enum { FITTING, REPEATS, SHUFFLED_FITTING, NEAREST_MISS, STRONGEST, EVIDENCE, IN_BAND = EVIDENCE + BANDS,
       FITTING_IN_BAND = IN_BAND + BANDS, RANKS = FITTING_IN_BAND + BANDS, TOTALS = RANKS + 2 * KEPT };

FUNC int fixed_log2(float v) {
  const int bits = float_bits(v), part = bits >> 15 & 255;
  return (bits >> 15) - 127 * ONE + (part * (ONE - part) * 88 >> 16);
}

FUNC GLOBAL const Fit *candidate(GLOBAL const Fit *fits, GLOBAL const Fit *more_fits, int set, int k) {
  return (k < KEPT ? fits : more_fits) + (i64)set * KEPT + k % KEPT;
}

// A point found twice, or matched by many, is evidence once. Points in space must be equal for that.
FUNC bool repeats_an_inlier(IN_SHARED const float *subset, IN_SHARED const float *shares, int i, float limit) {
  const Match own = match_at(subset + i, SUBSET);
  Ints repeats = splat_int(0);
  for (int j = 0; j < i; j += WIDTH) {
    const Match other = matches_at(subset + j, SUBSET);
    repeats |= (j + RAMP < i) & (load_floats(shares + j) < 1.0f) &
               ((squared3(sub3(other.source, own.source)) <= (SOURCE == POINT ? 0.0f : limit)) |
                (squared3(sub3(other.target, own.target)) <= (TARGET == POINT ? 0.0f : limit)));
  }
  return any_of(repeats);
}

// How likely a match is to fit if it strays from the plane as far as it does, but in a random direction.
FUNC float chance_near_plane(Model m, Match match, float stray) {
#if IS_EPIPOLAR
  const float squared_sine = element(epipolar_band(m, match), 0) / (TRANSFER_NOISE * stray);
  return !(squared_sine > 0.0f) ? 0.0f : squared_sine < 1.0f ? sqrt(squared_sine) * fma(0.36f, squared_sine, 0.64f) : 1.0f;
#else
  return 0.0f;
#endif
}

// True parallax is mostly far less than a wrong match's error, so each octave of it has its own inlier rate.
FUNC int band_of(float stray) { return stray > 0.0f ? min(max(fixed_log2(stray / OFF_PLANE), 0) / (2 * ONE), BANDS - 1) : BANDS - 1; }

KERNEL(test_significance)(GLOBAL const float *restrict values, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                          GLOBAL const Fit *restrict fits, GLOBAL const Fit *restrict more_fits, GLOBAL const Fit *restrict planes,
                          GLOBAL const float *restrict off_values, GLOBAL const int *restrict off_counts,
                          GLOBAL Fit *restrict results, int pitch) {
  SHARED float subset[(ROWS + 1) * SUBSET], shares[SUBSET];  // of the limit, for each squared error; 1 beyond it
  SHARED int totals[TOTALS], bands[SUBSET];                  // a repeat's band is -1
  IN_SHARED const float *strays = subset + ROWS * SUBSET;
  const int set = TILE_Y, off_count = IS_EPIPOLAR ? off_counts[set] : 0, candidates = IS_EPIPOLAR ? 2 * KEPT : KEPT;
  const bool is_off_plane = IS_EPIPOLAR && TILE_X == 1;
  const float limit = limits[set];
  values += (i64)set * ROWS * pitch;
  if (IS_EPIPOLAR) off_values += (i64)set * (ROWS + 1) * pitch;
  FOR_TEAM(k, TOTALS) totals[k] = k == NEAREST_MISS ? float_bits(1e12f) : 0;
  take_subset(subset, off_values, ROWS + 1, off_count, pitch);
  team_sync();

  // A large plane fits all the candidates, and its noise would drown the few matches that tell them apart.
  ROLLED for (int k = 0; k < candidates; k++) {
    const Model m = model_in(*candidate(fits, more_fits, set, k));
    Ints rank = splat_int(0);
    FOR_VECTORS(i, min(off_count, SUBSET)) {
      const Floats slack = 1.0f - share_of(squared_error(m, matches_at(subset + i, SUBSET)), limit);
      rank += to_ints(ONE * slack * slack * slack);
    }
    shared_add(totals + RANKS + k, total_of(rank));
  }
  team_sync();

  GLOBAL const Fit *fit = candidate(fits, more_fits, set, 0);
  float best_rank = 0.0f;
  for (int k = 0; k < candidates; k++) {
    GLOBAL const Fit *other = candidate(fits, more_fits, set, k);
    const float rank = fma((float)totals[RANKS + k], (float)max(off_count, SUBSET) / (SUBSET * ONE), score_of(*other) / 8);
    if (rank > best_rank) fit = other, best_rank = rank;
  }
  const Model m = model_in(*fit);
  const int count = fit->inliers == 0.0f ? 0 : is_off_plane ? off_count : counts[set];
  const int taken = min(count, SUBSET), shuffled = min(taken, SHUFFLED_SOURCES);
  take_subset(subset, values, ROWS, is_off_plane ? 0 : count, pitch);
  team_sync();

  FOR_VECTORS(i, taken) {
    const Match match = matches_at(subset + i, SUBSET);
    const Floats share = share_of(squared_error(m, match), limit);
    store_floats(shares + i, share);
    Ints by_chance = splat_int(0);
    Floats nearest = splat(1e12f);
    for (int k = 0; k < shuffled; k++) {
      const int j = k * taken / shuffled;
      const Fraction error = squared_error(m, make_match(match_at(subset + j, SUBSET).source, match.target, match.tolerance));
      by_chance += is_within(error, limit) & (i + RAMP != j) & 1;
      if (!IS_EPIPOLAR) nearest = (error.over < nearest * limit * error.under) & (i + RAMP != j) ? error.over / (limit * error.under) : nearest;
    }
    shared_add(totals + FITTING, total_of((share < 1.0f) & 1));
    shared_add(totals + SHUFFLED_FITTING, total_of(by_chance));
    if (!IS_EPIPOLAR) for (int e = 0; e < WIDTH; e++) shared_min(totals + NEAREST_MISS, float_bits(element(nearest, e)));
  }
  team_sync();

  FOR_TEAM(i, taken) {
    const bool is_repeat = shares[i] < 1.0f && repeats_an_inlier(subset, shares, i, limit);
    bands[i] = is_repeat ? -1 : is_off_plane ? band_of(strays[i]) : 0;
    shared_add(totals + (is_repeat ? REPEATS : IN_BAND + bands[i]), 1);
    if (!is_repeat && shares[i] < 1.0f) shared_add(totals + FITTING_IN_BAND + bands[i], 1);
  }
  team_sync();

  // One more shuffled pair is taken to fit; or less of one if even the nearest is far off, as among few matches.
  const float unseen = IS_EPIPOLAR ? 1.0f : 4.0f / max(bits_float(totals[NEAREST_MISS]), 4.0f);
  const float shuffled_chance = ((float)totals[SHUFFLED_FITTING] + unseen) / (float)(shuffled * (taken - 1) + 1);
  const int distinct = totals[FITTING] - totals[REPEATS], considered = taken - totals[REPEATS];
  FOR_TEAM(i, taken) if (bands[i] >= 0) {
    // The rate is that of the band's other matches, and of one more at the overall rate.
    const int others = totals[FITTING_IN_BAND + bands[i]] - (shares[i] < 1.0f);
    const float rate = ((float)others + (float)distinct / (float)(considered + 1)) / (float)totals[IN_BAND + bands[i]];
    float odds = 1.0f - rate;
    if (shares[i] < 1.0f) {
      const float chance = max(shuffled_chance, is_off_plane ? chance_near_plane(m, match_at(subset + i, SUBSET), strays[i]) : 0.0f);
      // By chance, `place` is uniform from 0 to 1. True errors are mostly small: their density is taken to
      // be 0.417 / (place + 0.1).
      const float place = IS_EPIPOLAR ? sqrt(shares[i]) : shares[i];
      odds += rate * 0.417f / ((place + 0.1f) * chance);
    }
    shared_add(totals + EVIDENCE + bands[i], fixed_log2(odds));
    shared_max(totals + STRONGEST, fixed_log2(odds));
  }
  team_sync();

  if (LANE == 0) {
    const int freedom = is_off_plane ? 2 : SAMPLE_SIZE;  // so many matches fit any sample
    int samples = 0;
    for (int k = 0; k < min(freedom, considered); k++) samples += fixed_log2((float)(considered - k) / (float)(k + 1));
    // Bands nearest the plane may hold only its noise, which says nothing against the others.
    int evidence = 0;
    UNROLLED(band, BANDS) evidence = (is_off_plane && band <= NOISY_BANDS ? max(evidence, 0) : evidence) + totals[EVIDENCE + band];
    const float scale = (float)max(count, SUBSET) / SUBSET;
    // Repeated texture gives wrong matches that line up as parallax does, the more of them the larger the plane.
    if (is_off_plane) evidence -= (int)(ONE * max(best_of(planes, set)->inliers / (PLANE_INLIERS_A_BIT * scale) - FREE_BITS, 0.0f));
    Fit result = *fit;
    if (is_off_plane) result.inliers = scale * (float)totals[FITTING];
    result.distinct = rint(result.inliers * (float)distinct / (float)max(totals[FITTING], 1));
    result.evidence = (float)(evidence - freedom * totals[STRONGEST] - min(samples, MOST_SEARCHED * ONE)) / ONE;
    results[(i64)set * TILES_X + TILE_X] = result;
  }
}
