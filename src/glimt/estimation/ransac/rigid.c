// Makes one rigid motion for each hypothesis number and set of pairs, from three pairs that a hash of the
// seed picks, and scores it on the whole set. A set is `rows` rows of `pitch` floats, of which this reads
// seven: x, y and z of the sources, then of the targets, then each pair's squared threshold. NaN fills
// the last vector. A pair within its threshold adds up to FULL_SCORE, less its squared error's share.
// Scores are integers, so no order of summing matters. Sets of under `fewest` pairs are left alone.
// A row of the team takes one hypothesis at a time, and a team TILE of them, for the set TILE_Y.
#include "estimation/ransac/sampling.h"
#include "estimation/ransac/vectors.h"

#define FULL_SCORE 64

// Axes that lie along a triangle's first side and its normal, and its middle. False if its corners lie on
// a line, which covers a pair drawn twice.
FUNC bool frame_of(Motion *frame, const Vec *p) {
  const Vec first = minus(p[1], p[0]), second = minus(p[2], p[0]), normal = outer(first, second);
  frame->x = unit(first), frame->z = unit(normal), frame->y = outer(frame->z, frame->x);
  frame->shift = times(plus(p[0], plus(p[1], p[2])), 1.0f / 3.0f);
  return inner(normal, normal) > 1e-6f * inner(first, first) * inner(second, second);
}

// False also if the triangles' sides differ by more than inliers' could, which spares most of the scoring.
FUNC bool solve(Motion *m, const Vec *p, const Vec *q, const float *squared_thresholds) {
  UNROLLED(i, 3) {
    const Vec a = minus(p[i], p[(i + 1) % 3]), b = minus(q[i], q[(i + 1) % 3]);
    const float stretch = sqrt(inner(a, a)) - sqrt(inner(b, b));
    if (!(stretch * stretch < 2.0f * (squared_thresholds[i] + squared_thresholds[(i + 1) % 3]))) return 0;
  }
  Motion from, to;
  if (!frame_of(&from, p) || !frame_of(&to, q)) return 0;
  m->x = blend(vec(to.x.x, to.y.x, to.z.x), from.x, from.y, from.z);
  m->y = blend(vec(to.x.y, to.y.y, to.z.y), from.x, from.y, from.z);
  m->z = blend(vec(to.x.z, to.y.z, to.z.z), from.x, from.y, from.z);
  m->shift = minus(to.shift, turned(*m, from.shift));
  return 1;
}

FUNC Floats gap(Vec row, float shift, Floats x, Floats y, Floats z, Floats target) {
  return fma(splat(row.x), x, fma(splat(row.y), y, fma(splat(row.z), z, shift - target)));
}

KERNEL(score_motions)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL float *restrict motions,
                      GLOBAL int *restrict scores, int rows, int pitch, int fewest, u32 seed, int first_hypothesis) {
  SHARED int totals[TILE];
  const int count = counts[TILE_Y];
  if (count < fewest) return;
  GLOBAL const float *pairs = sets + (i64)TILE_Y * rows * pitch;
  const i64 first = ((i64)TILE_Y * TILES_X + TILE_X) * TILE;
  FOR_TEAM(j, TILE) totals[j] = 0;
  team_sync();
  FOR_Y(j, TILE) {
    Vec p[3], q[3];
    float squared_thresholds[3];
    UNROLLED(k, 3) {
      GLOBAL const float *pair = pairs + drawn_index(seed, 3 * (first_hypothesis + TILE_X * TILE + j) + k, count);
      p[k] = vec_at(pair, pitch), q[k] = vec_at(pair + 3 * pitch, pitch), squared_thresholds[k] = pair[6 * pitch];
    }
    Motion m = {{0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}};
    const bool is_sound = solve(&m, p, q, squared_thresholds);
    if (LANE_X == 0) store_motion(motions + 12 * (first + j), m);
    if (!is_sound) continue;

    Ints score = splat_int(0);
    FOR_X(i, (count + VECTOR - 1) / VECTOR) {
      GLOBAL const float *pair = pairs + i * VECTOR;
      const Floats x = load_floats(pair), y = load_floats(pair + pitch), z = load_floats(pair + 2 * pitch);
      const Floats dx = gap(m.x, m.shift.x, x, y, z, load_floats(pair + 3 * pitch));
      const Floats dy = gap(m.y, m.shift.y, x, y, z, load_floats(pair + 4 * pitch));
      const Floats dz = gap(m.z, m.shift.z, x, y, z, load_floats(pair + 5 * pitch));
      const Floats share = fma(dx, dx, fma(dy, dy, dz * dz)) / load_floats(pair + 6 * pitch);
      score += to_ints(share < 1.0f ? FULL_SCORE * (1.0f - share) : splat(0));
    }
    for (int k = 0; k < VECTOR; k++) shared_add(totals + j, element(score, k));
  }
  team_sync();
  FOR_TEAM(j, TILE) scores[first + j] = totals[j];
}
