// One round of the RANSAC search SEARCH; two_view.h has the layouts. A team makes BLOCK hypotheses, one to
// an element of a vector, scores them on a sample of the matches, and leaves the best in rough[pair][TILE_X].
// It leaves a score of 0 if earlier rounds make its hypotheses needless.
// For PARALLAX, `points` and `counts` are those off the plane.
#include "estimation/ransac/epipolar_solvers.h"

#define DRAWN (SEARCH == HOMOGRAPHY ? 4 : SEARCH == FUNDAMENTAL ? 7 : 2)
#define SOLUTIONS (SEARCH == FUNDAMENTAL ? 3 : 1)
#define ENOUGH_CLEAN_SAMPLES 9.22f  // when so many are expected, there is one with 99.99% confidence
#define PLANE_THAT_MATTERS 0.4f     // of the fundamental matrix's inliers

FUNC bool is_needed(GLOBAL const float *fits, int pair, int count, int min_inliers, bool is_first_round, int tried) {
  if (count < (SEARCH == PARALLAX ? DRAWN : max(DRAWN, min_inliers))) return 0;
  if (is_first_round && SEARCH != PARALLAX) return 1;
  const float general = best_of(fits_of(fits, pair, FUNDAMENTAL))[FIT_INLIERS];
  const float planar = SEARCH == FUNDAMENTAL ? 0.0f : best_of(fits_of(fits, pair, HOMOGRAPHY))[FIT_INLIERS];
  if (SEARCH == PARALLAX) return planar > PLANE_THAT_MATTERS * general;
  const float inliers = max((float)min_inliers, SEARCH == FUNDAMENTAL ? general : max(planar, PLANE_THAT_MATTERS * general));
  float clean = (float)tried;
  UNROLLED(k, DRAWN) clean *= max(inliers - k, 0.0f) / (float)(count - k);
  return clean < ENOUGH_CLEAN_SAMPLES;
}

FUNC void draw(Point *p, Point *q, GLOBAL const float *points, int count, int pitch, u32 seed, int first_hypothesis) {
  float drawn[DRAWN][4][VECTOR];
  for (int e = 0; e < VECTOR; e++) {
    int ranks[DRAWN];  // each among the matches that the earlier draws left, so that none comes twice
    UNROLLED(k, DRAWN) {
      int index = ranks[k] = drawn_index(seed, (u32)DRAWN * (first_hypothesis + e) + k, count - k);
      UNROLLED(j, DRAWN) if (j < k) index += index >= ranks[k - 1 - j];
      UNROLLED(row, 4) drawn[k][row][e] = points[row * pitch + index];
    }
  }
  UNROLLED(k, DRAWN) {
    p[k].x = load_floats(drawn[k][0]), p[k].y = load_floats(drawn[k][1]);
    q[k].x = load_floats(drawn[k][2]), q[k].y = load_floats(drawn[k][3]);
  }
}

// A point for each match within the threshold, and another if it is within a third of it.
FUNC Ints score_of(const Floats *m, IN_SHARED const float *sample, int count, float limit) {
  Ints score = splat_int(0);
  _Pragma("unroll 4") for (int i = 0; i < count; i++) {
    SPLAT_MATCH(match, sample + i, SAMPLE);
    const Fraction error = squared_error(SEARCH, m, match);
    score = is_within(error, limit) ? score + 1 : score;
    score = is_within(error, limit * (1.0f / 9)) ? score + 1 : score;
  }
  return score;
}

KERNEL(two_view_hypotheses)(GLOBAL const float *restrict points, GLOBAL const int *restrict counts,
                            GLOBAL const float *restrict limits, GLOBAL const float *restrict fits,
                            GLOBAL float *restrict rough, int pitch, u32 seed, int first_hypothesis,
                            int end_hypothesis, int min_inliers) {
  SHARED float sample[4 * SAMPLE], matrices[9 * BLOCK];
  SHARED int winner[1];
  const int pair = TILE_Y, first = first_hypothesis + TILE_X * BLOCK;
  const int count = is_needed(fits, pair, counts[pair], min_inliers, first_hypothesis == 0, first) ? counts[pair] : 0;
  points += (i64)pair * 4 * pitch, rough += ((i64)pair * TILES_X + TILE_X) * ROUGH;
  take_sample(sample, points, count, pitch);
  if (LANE == 0) winner[0] = 0;
  team_sync();

  FOR_VECTORS(j, count ? BLOCK : 0) {
    Point p[DRAWN], q[DRAWN];
    Floats found[SOLUTIONS][9];
    draw(p, q, points, count, pitch, seed, first + j);
#if SEARCH == HOMOGRAPHY
    solve_four_points(found[0], p, q);
#elif SEARCH == FUNDAMENTAL
    solve_seven_points(found, p, q);
#else
    GLOBAL const float *plane = best_of(fits_of(fits, pair, HOMOGRAPHY));
    SPLAT_MATRIX(h, plane);
    solve_plane_and_two_points(found[0], h, p, q);
#endif
    Ints best = splat_int(0);
    UNROLLED(s, SOLUTIONS) {
      const Ints score = score_of(found[s], sample, min(count, SAMPLE), limits[pair]);
      UNROLLED(k, 9) found[0][k] = score > best ? found[s][k] : found[0][k];
      best = max(best, score);
    }
    UNROLLED(k, 9) store_floats(matrices + k * BLOCK + j, found[0][k]);
    for (int e = 0; e < VECTOR; e++)  // ties go to the earlier
      if (first + j + e < end_hypothesis) shared_max(winner, element(best, e) * BLOCK + BLOCK - 1 - (j + e));
  }
  team_sync();

  const int score = winner[0] / BLOCK, place = BLOCK - 1 - winner[0] % BLOCK;
  FOR_TEAM(k, ROUGH) rough[k] = k < 9 && score ? matrices[k * BLOCK + place] : (float)score;
}
