// CLAHE's table for one channel of one region, from its counts: their cumulative sum, scaled to the levels of IN.
// Counts are first clipped at `limit`. The excess goes evenly to all levels, and what remains of it, one each, to levels
// at equal steps from the first, as in OpenCV.
// A team makes table TILE_X, a stretch at a time, and a lane SHARE levels of each stretch.
typedef int Sum;
#include "image/contrast/levels.h"
#include "primitives/maths/elementary.h"
#include "primitives/scan/team_scan.h"
#include "primitives/scan/vector_scan.h"

#define SHARE (TEAM == 1 || LEVELS == 256 ? LEVELS / TEAM : 8)
#define CLIPPED(level) min(load_ints(counts + (level)), splat_int(limit))

KERNEL(clahe_tables)(GLOBAL const u32 *restrict counts, GLOBAL IN *restrict tables, int area, int limit, float scale) {
  SHARED Sum scratch[TEAM_SCAN_SCRATCH], kept[1], before[2];
  counts += (i64)TILE_X * LEVELS;
  tables += (i64)TILE_X * LEVELS;
  if (LANE == 0) kept[0] = 0, before[0] = 0;
  team_sync();
  Ints parts = splat_int(0);
  _Pragma("unroll 16") for (int n = 0; n < LEVELS / VECTOR / TEAM; n++) parts += CLIPPED((n * TEAM + LANE) * VECTOR);
  shared_add(kept, element(running_sums(parts, 1), VECTOR - 1));
  team_sync();

  const int excess = area - kept[0], each = excess / LEVELS, rest = excess % LEVELS;
  const float per_step = 1.0f / (LEVELS / max(rest, 1));
  ROLLED for (int stretch = 0; stretch < LEVELS / SHARE / TEAM; stretch++) {
    const int first = (stretch * TEAM + LANE) * SHARE;
    Sum mine = 0;
#if TEAM > 1
    UNROLLED(k, SHARE) mine += CLIPPED(first + k);
#endif
    const Sum earlier = sum_of_earlier_lanes(scratch, mine) + before[stretch % 2];
    if (LANE == TEAM - 1) before[1 - stretch % 2] = earlier + mine;
    Ints sums = splat_int(earlier);
    for (int k = 0; k < SHARE; k += VECTOR) {
      sums = carried(sums, 1) + running_sums(CLIPPED(first + k), 1);
      const Ints levels = first + k + RAMP, steps = to_ints((to_floats(levels) + 0.5f) * per_step);  // the half absorbs the rounding
      const Ints shared_out = (levels + 1) * each + min(steps + 1, splat_int(rest));
      store_ints(tables + first + k, round_small(to_floats(sums + shared_out) * scale) + LOWEST_LEVEL);
    }
    team_sync();  // the next stretch uses `scratch` again
  }
}
