// Makes one homography for each hypothesis number, from four pairs that a hash of the seed picks, and
// scores it on all the pairs. `pairs` holds four rows of `pitch` floats: x and y of the sources, then of
// the targets, centred and scaled to about 1, with NaN after the last. A pair within the threshold adds
// up to FULL_SCORE, less its squared error's share. Scores are integers, so no order of summing matters.
// A row of the team takes one hypothesis at a time, and a team TILE of them.
#include "estimation/ransac/four_points.h"
#include "estimation/ransac/sampling.h"

#define FULL_SCORE 64

FUNC Floats row_times(const Floats *row, Floats x, Floats y) { return fma(row[0], x, fma(row[1], y, row[2])); }

KERNEL(score_homographies)(GLOBAL const float *restrict pairs, GLOBAL float *restrict matrices, GLOBAL int *restrict scores,
                           int count, int pitch, u32 seed, int first_hypothesis, float squared_threshold) {
  SHARED int totals[TILE];
  FOR_TEAM(j, TILE) totals[j] = 0;
  team_sync();
  FOR_Y(j, TILE) {
    const int hypothesis = TILE_X * TILE + j;
    Point p[4], q[4];
    UNROLLED(k, 4) {
      GLOBAL const float *pair = pairs + drawn_index(seed, 4 * (first_hypothesis + hypothesis) + k, count);
      p[k].x = splat(pair[0]), p[k].y = splat(pair[pitch]), q[k].x = splat(pair[2 * pitch]), q[k].y = splat(pair[3 * pitch]);
    }
    Floats h[9];
    const bool is_sound = any_of(solve_four_points(h, p, q));
    if (LANE_X == 0) UNROLLED(k, 9) matrices[9 * hypothesis + k] = element(h[k], 0);

    Ints score = splat_int(0);
    FOR_X(i, is_sound ? pitch / VECTOR : 0) {
      GLOBAL const float *pair = pairs + i * VECTOR;
      const Floats x = load_floats(pair), y = load_floats(pair + pitch), w = row_times(h + 6, x, y);
      const Floats dx = fma(-w, load_floats(pair + 2 * pitch), row_times(h, x, y));
      const Floats dy = fma(-w, load_floats(pair + 3 * pitch), row_times(h + 3, x, y));
      const Floats share = fma(dx, dx, dy * dy) / (w * w * squared_threshold);
      score += to_ints(((w > 0.0f) & (share < 1.0f)) ? FULL_SCORE * (1.0f - share) : splat(0));
    }
    for (int k = 0; k < VECTOR; k++) shared_add(totals + j, element(score, k));
  }
  team_sync();
  FOR_TEAM(j, TILE) scores[TILE_X * TILE + j] = totals[j];
}
