// One round of RANSAC. A team makes BLOCK hypotheses, one to an element of a vector, scores them on a subset
// of the matches, and leaves the best in hypotheses[set][TILE_X]. Its score is 0 if earlier rounds make it needless.
//
// With `rivals`, the fits of a more general model, this model only matters if it fits a good share of their
// inliers. With FROM_PLANE, the solver also gets the best of `planes`, and it is that which must matter. Its samples
// lie off that plane, unless `is_on_plane`: then each team has it read the plane in a way of its own.

#define ENOUGH_CLEAN_SAMPLES 9.22f  // when so many are expected, there is one with 99.99% confidence
#define SHARE_THAT_MATTERS 0.4f
#define PREVIEW 64  // a sample's solutions are ranked on so many matches, and only the best is scored on all

FUNC bool is_needed(GLOBAL const Fit *fits, GLOBAL const Fit *rivals, GLOBAL const Fit *planes, int set, int count,
                    int min_inliers, bool is_first_round, int tried) {
  const float mattering = rivals ? SHARE_THAT_MATTERS * best_of(rivals, set)->inliers : 0.0f;
  if (FROM_PLANE) return count >= SAMPLE_SIZE && best_of(planes, set)->inliers > mattering;
  if (count < max(SAMPLE_SIZE, min_inliers)) return 0;
  if (is_first_round) return 1;
  const float inliers = max(max((float)min_inliers, mattering), best_of(fits, set)->inliers);
  float clean = (float)tried;
  UNROLLED(k, SAMPLE_SIZE) clean *= max(inliers - k, 0.0f) / (float)(count - k);
  return clean < ENOUGH_CLEAN_SAMPLES;
}

FUNC void draw(Match *sample, GLOBAL const float *values, int count, int pitch, u32 seed, int first_hypothesis) {
  float drawn[SAMPLE_SIZE][ROWS * WIDTH];
  for (int e = 0; e < WIDTH; e++) {
    int ranks[SAMPLE_SIZE];  // each among the matches that the earlier draws left, so that none comes twice
    UNROLLED(k, SAMPLE_SIZE) {
      int index = ranks[k] = drawn_index(seed, (u32)SAMPLE_SIZE * (first_hypothesis + e) + k, count - k);
      UNROLLED(j, SAMPLE_SIZE) if (j < k) index += index >= ranks[k - 1 - j];
      UNROLLED(row, ROWS) drawn[k][row * WIDTH + e] = values[row * pitch + index];
    }
  }
  UNROLLED(k, SAMPLE_SIZE) sample[k] = matches_at(drawn[k], WIDTH);
}

// A point for each `step`th match within the threshold, and another if it is within a third of it.
FUNC Ints subset_score(Model m, IN_SHARED const float *subset, int count, int step, float limit) {
  Ints score = splat_int(0);
  _Pragma("unroll 4") for (int i = 0; i < count; i += step) {
    const Fraction error = squared_error(m, match_at(subset + i, SUBSET));
    score = is_within(error, limit) ? score + 1 : score;
    score = is_within(error, limit * (1.0f / 9)) ? score + 1 : score;
  }
  return score;
}

KERNEL(make_hypotheses)(GLOBAL const float *restrict values, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                        GLOBAL const Fit *restrict fits, GLOBAL const Fit *restrict rivals, GLOBAL const Fit *restrict planes,
                        GLOBAL Fit *restrict hypotheses, int rows, int pitch, u32 seed, int first_hypothesis,
                        int end_hypothesis, int min_inliers, int is_on_plane) {
  SHARED float subset[ROWS * SUBSET], models[12 * BLOCK];
  SHARED int winner[1];
  const int set = TILE_Y, first = first_hypothesis + TILE_X * BLOCK;
  const int count = is_needed(fits, rivals, planes, set, counts[set], min_inliers, first_hypothesis == 0, first) ? counts[set] : 0;
  values += (i64)set * rows * pitch;
  take_subset(subset, values, ROWS, count, pitch);
  if (LANE == 0) winner[0] = 0;
  team_sync();

  const int taken = min(count, SUBSET), step = SOLUTIONS > 1 ? max(taken / PREVIEW, 1) : 1;
  FOR_VECTORS(j, count ? min(BLOCK, end_hypothesis - first) : 0) {
    Match sample[SAMPLE_SIZE];
    Model found[SOLUTIONS];
    draw(sample, values, count, pitch, seed, first + j);
#if FROM_PLANE
    const int solutions = solve(found, sample, model_in(*best_of(planes, set)).matrix, is_on_plane ? 1 + TILE_X : 0);
#else
    const int solutions = solve(found, sample);
#endif
    Model best = found[0];
    Ints best_score = splat_int(0);
#if SOLUTIONS <= 4
    _Pragma("unroll")
#endif
    for (int s = 0; s < solutions; s++) {
      const Ints score = subset_score(found[s], subset, taken, step, limits[set]), wins = score > best_score;
      best = model(select9(wins, found[s].matrix, best.matrix), select3(wins, found[s].translation, best.translation));
      best_score = max(best_score, score);
    }
    if (step > 1) best_score = best_score > 0 ? subset_score(best, subset, taken, 1, limits[set]) : best_score;
    UNROLLED(k, 12) store_floats(models + k * BLOCK + j, parameter_of(best, k));
    for (int e = 0; e < WIDTH; e++)  // ties go to the earlier
      if (first + j + e < end_hypothesis) shared_max(winner, element(best_score, e) * BLOCK + BLOCK - 1 - (j + e));
  }
  team_sync();

  const int score = winner[0] / BLOCK, place = BLOCK - 1 - winner[0] % BLOCK;
  hypotheses += (i64)set * TILES_X + TILE_X;
  FOR_TEAM(k, score ? 12 : 0) hypotheses->model[k] = models[k * BLOCK + place];
  if (LANE == 0) hypotheses->subset_score = (float)score;
}
