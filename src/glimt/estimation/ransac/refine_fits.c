// Refines a round's best hypotheses on all the matches; two_view.h has the layouts. Team TILE_X takes the best
// of every KEPT-th block, and replaces fit TILE_X of `search` if the result beats it.
//
// The steps are Gauss-Newton's, under Tukey's loss. Match i adds to strand i % STRANDS of each sum, and the
// strands are then added in order, so the rounding is the same whatever the team.
#include "estimation/ransac/two_view.h"

#define STRANDS 64
#define WANTED 45  // after the lower triangle of J'J comes J'r
#define SCORE 54
#define INLIERS 55
#define SUMS 56
#define MOST_STEPS 16
#define WIDE_STEPS 2  // at twice the threshold, to reach the inliers that a rough matrix misses

FUNC void add_equation(Floats *sums, const Floats *row, Floats residual) {
  UNROLLED(i, 9) {
    UNROLLED(j, 9) if (j <= i) sums[i * (i + 1) / 2 + j] = fma(row[i], row[j], sums[i * (i + 1) / 2 + j]);
    sums[WANTED + i] = fma(row[i], residual, sums[WANTED + i]);
  }
}

FUNC void add_match(Floats *sums, const Floats *m, Match match, float limit, float reach) {
  const Fraction error = squared_error(IS_FUNDAMENTAL, m, match);
  const Floats slack = slack_of(error, limit);
  sums[SCORE] = fma(slack * slack, slack, sums[SCORE]);
  sums[INLIERS] += to_floats(one_if(is_within(error, limit)));

  // Other matches add exact zeros, even if they hold NaN.
  const Ints near = is_within(error, reach);
#define IF_NEAR(v) (near ? (v) : splat(0))
  const Floats weight = slack_of(error, reach) / sqrt(error.under);
  const Floats source[3] = {match.source.x, match.source.y, splat(1)}, target[3] = {match.target.x, match.target.y, splat(1)};
  const Floats mapped[3] = {row_times(m, 0, match.source), row_times(m, 1, match.source), row_times(m, 2, match.source)};
  Floats row[9];
#if IS_FUNDAMENTAL
  // Sampson's error has the gradient of target' F source at the nearest pair of points that fits exactly.
  const Floats residual = fma(mapped[0], target[0], fma(mapped[1], target[1], mapped[2])), move = -residual / error.under;
  Floats from[3] = {source[0], source[1], splat(1)}, to[3] = {target[0], target[1], splat(1)};
  UNROLLED(k, 2) from[k] = fma(move, times_column(match.target, m, k), from[k]), to[k] = fma(move, mapped[k], to[k]);
  UNROLLED(k, 3) from[k] = IF_NEAR(from[k]), to[k] = IF_NEAR(weight * to[k]);
  UNROLLED(k, 9) row[k] = to[k / 3] * from[k % 3];
  add_equation(sums, row, IF_NEAR(-weight * residual));
#else
  UNROLLED(axis, 2) {
    const Floats landed = IF_NEAR(mapped[axis] / mapped[2]);
    UNROLLED(k, 9) {
      const Floats entry = IF_NEAR(weight * source[k % 3]);
      row[k] = k / 3 == axis ? entry : k / 3 == 2 ? -landed * entry : splat(0);
    }
    add_equation(sums, row, IF_NEAR(weight * fma(target[axis], mapped[2], -mapped[axis])));
  }
#endif
}

// Every element of the vectors takes the same step. NaN results if no match was near.
FUNC void take_step(Floats *m, IN_SHARED const float *sums) {
  float trace = 0.0f;
  UNROLLED(i, 9) trace += sums[i * (i + 3) / 2];
  // The matrix's length is free, and for rank 2 it may not move along `normal`. Stiffening both directions
  // changes no solution, and a little damping covers what the matches leave open.
  Floats normal[9], system[9][9], step[9], push[9];
  cofactors(normal, m), make_unit(normal);
  UNROLLED(i, 9) {
    step[i] = splat(sums[WANTED + i]), push[i] = normal[i];
    UNROLLED(j, 9) if (j <= i) {
      const Floats stiffness = IS_FUNDAMENTAL ? fma(normal[i], normal[j], m[i] * m[j]) : m[i] * m[j];
      system[i][j] = fma(stiffness, splat(trace / 16), splat(sums[i * (i + 1) / 2 + j] + (i == j ? 2e-7f * trace : 0.0f)));
    }
  }
  UNROLLED(k, 9) {
    system[k][k] = 1.0f / system[k][k];
    UNROLLED(i, 9) if (i > k) {
      const Floats factor = -system[i][k] * system[k][k];
      UNROLLED(j, 9) if (j > k && j <= i) system[i][j] = fma(factor, system[j][k], system[i][j]);
      step[i] = fma(factor, step[k], step[i]), push[i] = fma(factor, push[k], push[i]);
    }
  }
  UNROLLED(back, 9) {
    const int k = 8 - back;
    UNROLLED(i, 9) if (i > k) step[k] = fma(-system[i][k], step[i], step[k]), push[k] = fma(-system[i][k], push[i], push[k]);
    step[k] *= system[k][k], push[k] *= system[k][k];
  }
  add_multiple(m, splat(1), step);
#if IS_FUNDAMENTAL
  // Newton's method brings the determinant to 0 along `push`, the way that costs the fit least.
  ROLLED for (int round = 0; round < 3; round++) {
    cofactors(normal, m);
    add_multiple(m, dot9(normal, m) / (-3.0f * dot9(normal, push)), push);
  }
  // The same by the shortest way, so that the rank is 2 even if that has not converged.
  ROLLED for (int round = 0; round < 3; round++) {
    cofactors(normal, m);
    add_multiple(m, dot9(normal, m) / (-3.0f * dot9(normal, normal)), normal);
  }
#endif
  make_unit(m);
}

// Keeps the matrix in `current` if it is the best so far, and moves it on. False once that gains nothing.
FUNC bool advance_fit(GLOBAL float *fit, IN_SHARED float *current, IN_SHARED const float *sums, int step) {
  if (sums[SCORE] > fit[FIT_SCORE]) {
    UNROLLED(k, 9) fit[k] = current[k];
    fit[FIT_SCORE] = sums[SCORE], fit[FIT_INLIERS] = sums[INLIERS];
  }
  const bool gains = step <= WIDE_STEPS || sums[SCORE] > 1.0005f * current[FIT_SCORE];
  SPLAT_MATRIX(m, current);
  take_step(m, sums);
  UNROLLED(k, 9) current[k] = element(m[k], 0);
  current[FIT_SCORE] = sums[SCORE];
  return gains && step < MOST_STEPS;
}

KERNEL(refine_fits)(GLOBAL const float *restrict points, GLOBAL const int *restrict counts, GLOBAL const float *restrict limits,
                    GLOBAL const float *restrict rough, GLOBAL float *restrict fits, int pitch, int blocks, int search,
                    int is_first_round) {
  SHARED float strands[SUMS * (STRANDS + 1)], sums[SUMS], current[ROUGH];
  SHARED int goes_on[1];
  const int pair = TILE_Y, count = counts[pair];
  const float limit = limits[pair];
  GLOBAL float *fit = fits + (((i64)pair * 3 + search) * KEPT + TILE_X) * FIT;
  points += (i64)pair * 4 * pitch, rough += (i64)pair * blocks * ROUGH;
  if (LANE == 0) {
    if (is_first_round) UNROLLED(k, FIT) fit[k] = 0.0f;
    // A hypothesis somewhat below the best so far may still refine to something better.
    int best = -1;
    float best_score = 0.8f * fit[FIT_ROUGH_SCORE];
    for (int block = TILE_X; block < blocks; block += KEPT)
      if (rough[block * ROUGH + FIT_SCORE] > best_score) best = block, best_score = rough[block * ROUGH + FIT_SCORE];
    goes_on[0] = best >= 0;
    if (best >= 0) {
      SPLAT_MATRIX(m, rough + best * ROUGH);
      make_unit(m);
      UNROLLED(k, ROUGH) current[k] = k < 9 ? element(m[k % 9], 0) : 0.0f;
      fit[FIT_ROUGH_SCORE] = max(fit[FIT_ROUGH_SCORE], best_score);
    }
  }
  team_sync();

  for (int step = 0; goes_on[0]; step++) {
    FOR_VECTORS(strand, STRANDS) {
      SPLAT_MATRIX(m, current);
      Floats mine[SUMS];
      UNROLLED(k, SUMS) mine[k] = splat(0);
      LOAD_MATCH(first, points + (strand < count ? strand : 0), pitch);
      Match match = first;
      for (int i = strand; i < count; i += STRANDS) {
        LOAD_MATCH(next, points + (i + STRANDS < count ? i + STRANDS : i), pitch);  // early: few warps hide the wait
        add_match(mine, m, match, limit, step < WIDE_STEPS ? 4.0f * limit : limit);
        match = next;
      }
      UNROLLED(k, SUMS) store_floats(strands + k * (STRANDS + 1) + strand, mine[k]);
    }
    team_sync();
    FOR_TEAM(k, SUMS) {
      float sum = 0.0f;
      for (int strand = 0; strand < STRANDS; strand++) sum += strands[k * (STRANDS + 1) + strand];
      sums[k] = sum;
    }
    team_sync();
    if (LANE == 0) goes_on[0] = advance_fit(fit, current, sums, step);
    team_sync();
  }
}
