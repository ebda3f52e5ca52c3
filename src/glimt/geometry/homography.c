// Makes one homography for each hypothesis number, from four pairs that a hash of the seed picks, and
// scores it on all the pairs. `pairs` holds four rows of `pitch` floats: x and y of the sources, then of
// the targets, centred and scaled to about 1, with NaN after the last. A pair within the threshold adds
// up to FULL_SCORE, less its squared error's share. Scores are integers, so no order of summing matters.
// A row of the team takes one hypothesis at a time, and a team TILE of them.
#include "geometry/sampling.h"

#define FULL_SCORE 64

typedef struct { float x, y; } Point;

// Twice the signed area.
FUNC float area(Point a, Point b, Point c) { return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x); }

// The map that takes p[i] to q[i], with w > 0 at those points. False if three lie on a line, which
// covers a pair drawn twice, or if the horizon would pass between them.
FUNC bool solve(float *h, const Point *p, const Point *q) {
  UNROLLED(k, 9) h[k] = 0.0f;
  const float whole_p = area(p[0], p[1], p[2]), whole_q = area(q[0], q[1], q[2]);
  bool is_sound = fabs(whole_p) > 1e-6f && fabs(whole_q) > 1e-6f;
  // Each of the first three points is carried by the line through the other two, weighted to fit the fourth.
  UNROLLED(i, 3) {
    const Point b = p[(i + 1) % 3], c = p[(i + 2) % 3];
    const float part_p = area(p[3], b, c), part_q = area(q[3], q[(i + 1) % 3], q[(i + 2) % 3]);
    const float depth = part_q * whole_p / (part_p * whole_q);
    is_sound = is_sound && fabs(part_p) > 1e-6f && fabs(part_q) > 1e-6f && depth > 0.0f;
    const float line[3] = {b.y - c.y, c.x - b.x, b.x * c.y - b.y * c.x}, image[3] = {q[i].x, q[i].y, 1.0f};
    UNROLLED(k, 9) h[k] = fma(depth / whole_p * image[k / 3], line[k % 3], h[k]);
  }
  return is_sound;
}

FUNC Floats row_times(const float *row, Floats x, Floats y) { return fma(splat(row[0]), x, fma(splat(row[1]), y, splat(row[2]))); }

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
      p[k].x = pair[0], p[k].y = pair[pitch], q[k].x = pair[2 * pitch], q[k].y = pair[3 * pitch];
    }
    float h[9];
    const bool is_sound = solve(h, p, q);
    if (LANE_X == 0) UNROLLED(k, 9) matrices[9 * hypothesis + k] = is_sound ? h[k] : 0.0f;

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
