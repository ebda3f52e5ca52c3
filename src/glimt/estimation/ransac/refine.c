// Local optimization, as in LO-RANSAC (Chum et al. 2003): Gauss-Newton steps under the model's robust loss, on all
// the matches. Team TILE_X starts from the best of every TILES_X-th hypothesis, and replaces its fit if the result
// beats that. `flags`, if given, gets 1 for each inlier of a team that had a hypothesis, and 0 for the others.
#include "primitives/maths/team_sums.h"

enum { INLIERS = EQUATION_SUMS(UNKNOWNS), TOTAL_LOSS, SQUARED_ERROR, SUMS };

#define MOST_STEPS (IS_DOUBLE ? 30 : 16)
#define WIDE_STEPS 2  // at twice the threshold, to reach the inliers that a rough model misses

FUNC void add_match(Real *sums, Model m, Match match, REAL limit, REAL reach) {
  const Fraction error = squared_error(m, match);
  if (!any_true(is_within(error, reach))) return;
  const Truth is_inlier = is_within(error, limit);
  const Real share = is_inlier ? share_of(error, limit) : real(0);
  sums[INLIERS] += is_inlier ? real(1) : real(0);
  sums[TOTAL_LOSS] += robust_loss(LOSS, share) / robust_loss(LOSS, real(1));
  sums[SQUARED_ERROR] += share;
  add_residuals(sums, m, match, is_within(error, reach) ? robust_weight(LOSS, share_of(error, reach)) / error.under : real(0));
}

// The difference of their scores, without rounding the losses away.
#define GAIN(better, worse) (((better).inliers - (worse).inliers) - ((better).loss - (worse).loss))

FUNC void set_model(IN_SHARED Fit *fit, Model m) { UNROLLED(k, 12) fit->model[k] = real_at(parameter_of(m, k), 0); }

// Keeps `current` if it is the best so far, and moves it on. False once that gains nothing.
FUNC bool take_step(IN_SHARED Fit *best, IN_SHARED Fit *current, IN_SHARED const REAL *totals, int step) {
  const Fit before = *current;
  current->inliers = totals[INLIERS], current->loss = totals[TOTAL_LOSS], current->squared_error = totals[SQUARED_ERROR];
  if (GAIN(*current, *best) > 0) *best = *current;
  const REAL least_gain = IS_DOUBLE ? (REAL)1e-9f * before.loss : (REAL)5e-4f * score_of(before);
  if (step == MOST_STEPS || (step > WIDE_STEPS && !(GAIN(*current, before) > least_gain))) return 0;
  Real sums[EQUATION_SUMS(UNKNOWNS)];
  UNROLLED(k, EQUATION_SUMS(UNKNOWNS)) sums[k] = real(totals[k]);
  set_model(current, canonical(updated(model_in(before), sums)));
  return 1;
}

KERNEL(refine_models)(GLOBAL const REAL *restrict values, GLOBAL const int *restrict counts, GLOBAL const REAL *restrict limits,
                      GLOBAL const Fit *restrict hypotheses, GLOBAL Fit *restrict fits, GLOBAL u8 *restrict flags, int rows,
                      int pitch, int blocks, int is_first_round) {
  SHARED REAL strands[STRAND_SCRATCH(SUMS)], totals[SUMS];
  SHARED Fit best[1], current[1];
  SHARED int goes_on[1];
  const int set = TILE_Y, count = counts[set];
  const REAL limit = limits[set];
  values += (i64)set * rows * pitch, hypotheses += (i64)set * blocks, fits += (i64)set * TILES_X + TILE_X;
  if (LANE == 0) {
    const Fit empty = {{0}};
    *best = *current = empty;
    if (!is_first_round) *best = *fits;
    // A hypothesis somewhat below the best so far may still refine to something better.
    int chosen = -1;
    REAL chosen_score = (REAL)0.8f * best->subset_score;
    for (int block = TILE_X; block < blocks; block += TILES_X)
      if (hypotheses[block].subset_score > chosen_score) chosen = block, chosen_score = hypotheses[block].subset_score;
    goes_on[0] = chosen >= 0;
    best->subset_score = current->subset_score = max(best->subset_score, chosen_score);
    if (chosen >= 0) set_model(current, canonical(model_in(hypotheses[chosen])));
  }
  team_sync();

  for (int step = 0; goes_on[0]; step++) {
    // A float64 start is as good as float32 can make it, which may still miss a tiny threshold.
    const REAL reach = step >= WIDE_STEPS ? limit : IS_DOUBLE ? max(limit, (REAL)FINEST_LIMIT) : 4 * limit;
    FOR_STRANDS(strand) {
      const Model m = model_in(*current);
      Real sums[SUMS];
      clear_sums(sums, SUMS);
      Match match = matches_at(values + (strand < count ? strand : 0), pitch);
      for (int i = strand; i < count; i += STRANDS) {
        const Match next = matches_at(values + (i + STRANDS < count ? i + STRANDS : i), pitch);  // early: few warps hide the wait
        add_match(sums, m, match, limit, reach);
        match = next;
      }
      store_strand(strands, strand, sums, SUMS);
    }
    add_strands(totals, strands, SUMS);
    if (LANE == 0) goes_on[0] = take_step(best, current, totals, step);
    team_sync();
  }

  if (LANE == 0) *fits = *best;
  FOR_VECTORS(i, flags && best->subset_score > 0 ? count : 0) {
    const Truth is_inlier = is_within(squared_error(model_in(*best), matches_at(values + i, pitch)), limit);
    for (int e = 0; e < WIDTH; e++) flags[(i64)set * pitch + i + e] = real_at(is_inlier, e) & 1;
  }
}
