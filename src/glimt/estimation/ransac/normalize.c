// Lays out each set's matches as sets.h says: centred on their medians and scaled by their median distance
// from there, so that float32 serves for any origin and unit (Hartley 1997). Pixels of a camera become rays.
// A match that is not finite, or is FARTHEST times that distance away, is unusable. A team takes a set.
//
// Match i is row i of `sources` and of `targets`; or, with `indices`, the rows that it names, counted from
// ranges[set][0] and ranges[set][2]. With `precise`, that gets the matches in REAL, and `values` only the
// usable ones. Otherwise unusable ones stay in `values`, as NaN.
#define VECTORIZED 0
#include "estimation/ransac/sets.h"
#include "geometry/camera.h"
typedef int Sum;
#include "primitives/scan/team_scan.h"

#define VOTERS 64  // the medians are those of so many matches

// How to undo it: a value is (given - centre) * scale.
typedef struct { REAL limit, centres[2][3], scales[2]; } Frame;

typedef struct {
  GLOBAL const REAL *sources, *targets;
  GLOBAL const int *indices;
} Given;

FUNC Vec3 given_point(Given given, int i, int side) {
  const int width = (side ? TARGET : SOURCE) == POINT ? 3 : 2;
  GLOBAL const REAL *p = (side ? given.targets : given.sources) + (i64)width * (given.indices ? given.indices[2 * i + side] : i);
  return vec3(p[0], p[1], width == 3 ? p[width - 1] : 0);
}

FUNC Real largest_of(Vec3 v) { return is_finite(v.x + v.y + v.z) ? max(fabs(v.x), max(fabs(v.y), fabs(v.z))) : INFINITE; }

// The number of voters that come before this one, and of all that are not NaN.
FUNC int rank_among(IN_SHARED const REAL *votes, int voter, int *total) {
  int rank = *total = 0;
  for (int j = 0; j < VOTERS; j++) rank += (votes[j] < votes[voter]) | ((votes[j] == votes[voter]) & (j < voter)), *total += votes[j] == votes[j];
  return votes[voter] == votes[voter] ? rank : -1;
}

FUNC bool normalized(Vec3 *sides, Given given, int i, Frame frame, GLOBAL const Camera *cameras) {
  UNROLLED(side, 2) {
    const Vec3 p = given_point(given, i, side);
    sides[side] = sub3(p, vec3_at(frame.centres[side], 1));
    if ((side ? TARGET : SOURCE) == RAY) {
      const Vec3 ray = unit3(ray_of(cameras[side], p.x, p.y));
      Vec2 pixel;
      Vec3 of_x, of_y;
      project_with_gradients(cameras[side], ray, &pixel, &of_x, &of_y);
      sides[side] = scale3(ray, sqrt(length3(cross3(of_x, of_y))));
    }
    sides[side] = scale3(sides[side], frame.scales[side]);
  }
  return largest_of(sides[0]) < FARTHEST && largest_of(sides[1]) < FARTHEST;
}

KERNEL(normalize_matches)(GLOBAL const REAL *sources, GLOBAL const REAL *targets, GLOBAL const int *restrict ranges,
                          GLOBAL const int *restrict indices, GLOBAL const int *restrict given_counts,
                          GLOBAL const Camera *restrict cameras, GLOBAL float *restrict values, GLOBAL int *restrict counts,
                          GLOBAL float *restrict limits, GLOBAL Frame *restrict frames, GLOBAL REAL *restrict precise,
                          int most, int pitch, REAL threshold) {
  SHARED REAL votes[8 * VOTERS], medians[8], widest[2];  // six coordinates, then two distances
  SHARED int scratch[TEAM_SCAN_SCRATCH];
  const int set = TILE_X, count = given_counts[set];
  Given given = {sources, targets, indices};
  if (indices) given.indices += (i64)set * most * 2;
  if (indices) given.sources += (SOURCE == POINT ? 3 : 2) * (i64)ranges[4 * set], given.targets += 2 * (i64)ranges[4 * set + 2];
  if (TARGET == RAY) cameras += 2 * (i64)set;
  values += (i64)set * ROWS * pitch;

  // A voter is the first finite match of its stretch of the list, from a random start.
  FOR_TEAM(voter, VOTERS) {
    const int first = (int)((i64)voter * count / VOTERS), length = (int)((i64)(voter + 1) * count / VOTERS) - first;
    UNROLLED(k, 6) votes[k * VOTERS + voter] = NOT_A_NUMBER;
    for (int step = 0; step < length; step++) {
      const int i = first + (drawn_index(0, voter, length) + step) % length;
      const Vec3 p = given_point(given, i, 0), q = given_point(given, i, 1);
      if (!is_finite(largest_of(p) + largest_of(q))) continue;
      UNROLLED(k, 3) votes[k * VOTERS + voter] = component(p, k), votes[(3 + k) * VOTERS + voter] = component(q, k);
      break;
    }
  }
  FOR_TEAM(k, 8) medians[k] = 0;
  FOR_TEAM(k, 2) widest[k] = 0;
  team_sync();
  int total;
  FOR_TEAM(k, 6 * VOTERS) if (rank_among(votes + k / VOTERS * VOTERS, k % VOTERS, &total) == total / 2) medians[k / VOTERS] = votes[k];
  team_sync();
  FOR_TEAM(k, 2 * VOTERS) {
    const Vec3 vote = vec3_at(votes + k / VOTERS * 3 * VOTERS + k % VOTERS, VOTERS);
    votes[6 * VOTERS + k] = vote.x == vote.x ? largest_of(sub3(vote, vec3_at(medians + k / VOTERS * 3, 1))) : NOT_A_NUMBER;
  }
  team_sync();
  FOR_TEAM(k, 2 * VOTERS) {
    const int side = k / VOTERS, rank = rank_among(votes + (6 + side) * VOTERS, k % VOTERS, &total);
    if (rank == total / 2) medians[6 + side] = votes[6 * VOTERS + k];
    if (rank == total - 1 && total) widest[side] = votes[6 * VOTERS + k];
  }
  team_sync();

  Frame frame;
  REAL spreads[2];
  UNROLLED(side, 2) spreads[side] = medians[6 + side] > 0 ? medians[6 + side] : widest[side] > 0 ? widest[side] : threshold;
  UNROLLED(side, 2) {
    const bool is_ray = (side ? TARGET : SOURCE) == RAY;
    UNROLLED(k, 3) frame.centres[side][k] = is_ray ? 0 : medians[3 * side + k];
    frame.scales[side] = 1 / (is_ray ? cameras[1].fx : SAME_SCALE ? max(spreads[0], spreads[1]) : spreads[side]);
  }
  const REAL reach = min(threshold * frame.scales[1], (REAL)1e10f);
  frame.limit = reach * reach;

  Vec3 sides[2];
  const int first = span_start(LANE, count), end = span_start(LANE + 1, count);
  int listed = end - first;
  if (precise) for (int i = first; i < end; i++) listed -= !normalized(sides, given, i, frame, cameras);
  int slot = sum_of_earlier_lanes(scratch, listed);
  for (int i = first; i < end; i++) {
    const bool is_usable = normalized(sides, given, i, frame, cameras);
    UNROLLED(row, ROWS) {
      const REAL value = !is_usable ? NOT_A_NUMBER : row < SOURCE_ROWS ? component(sides[0], row) : component(sides[1], row - SOURCE_ROWS);
      if (precise) precise[((i64)set * ROWS + row) * pitch + i] = value;
      if (is_usable || !precise) values[row * pitch + slot] = (float)value;
    }
    slot += is_usable || !precise;
  }
  if (LANE == TEAM - 1) {
    for (int i = slot; i < padded(slot); i++) UNROLLED(row, ROWS) values[row * pitch + i] = (float)NOT_A_NUMBER;
    counts[set] = slot, limits[set] = max((float)frame.limit, FINEST_LIMIT), frames[set] = frame;
  }
}
