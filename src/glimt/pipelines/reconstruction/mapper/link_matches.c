// Joins the two keypoints of each match that fits its pair's relative pose, and counts those matches. A team takes a pair.
// With `is_free`, only keypoints that are marked there are joined. `parents` is union_find.h's.
#define VECTORIZED 0
#define SOURCE RAY
#define TARGET RAY
#include "estimation/ransac/models/relative_pose.h"
#include "primitives/union_find/union_find.h"

typedef struct {
  i64 first, end;  // its rows of `matches`
  int starts[2];   // of the two photos' keypoints, from which those count
  float pose[12];  // T_target_source, 3 x 4, with a translation of length 1 or 0
  float limit;     // the squared threshold, in radians
  int unused;
} PosedPair;

KERNEL(link_matches)(GLOBAL const PosedPair *restrict pairs, GLOBAL const int *restrict matches, GLOBAL const float *restrict rays,
                     GLOBAL const u8 *restrict is_free, GLOBAL int *parents, GLOBAL int *restrict fitting) {
  SHARED int total[1];
  const PosedPair pair = pairs[TILE_X];
  const Model pose = model(mat3_at(pair.pose, 4), vec3_at(pair.pose + 3, 4));
  if (LANE == 0) total[0] = 0;
  team_sync();
  int mine = 0;
  for (i64 i = pair.first + LANE; i < pair.end; i += TEAM) {
    const int a = pair.starts[0] + matches[2 * i], b = pair.starts[1] + matches[2 * i + 1];
    if (is_free && !(is_free[a] && is_free[b])) continue;
    if (!is_within(squared_error(pose, make_match(vec3_at(rays + 3 * (i64)a, 1), vec3_at(rays + 3 * (i64)b, 1), 1)), pair.limit)) continue;
    mine++;
    if (parents) unite(parents, a, b);
  }
  shared_add(total, mine);
  team_sync();
  if (LANE == 0) fitting[TILE_X] = total[0];
}
