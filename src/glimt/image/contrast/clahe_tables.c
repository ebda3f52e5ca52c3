// CLAHE's table for one channel of one region, from its counts: their cumulative sum, scaled to the levels of IN.
// Counts are first clipped at `limit`. The excess goes evenly to all levels, and what remains of it, one each, to levels
// at equal steps from the first, as in OpenCV. A team makes table TILE_X, and a lane SHARE levels of it.
typedef int Sum;
#include "image/contrast/levels.h"
#include "primitives/maths/elementary.h"
#include "primitives/scan/team_scan.h"
#include "primitives/scan/vector_scan.h"

#define SHARE (LEVELS / TEAM)

KERNEL(clahe_tables)(GLOBAL const u32 *restrict counts, GLOBAL IN *restrict tables, int area, int limit, float scale) {
  SHARED Sum scratch[TEAM_SCAN_SCRATCH], kept[1];
  const int first = LANE * SHARE;
  counts += (i64)TILE_X * LEVELS;
  tables += (i64)TILE_X * LEVELS;
#define CLIPPED(level) min(load_ints(counts + (level)), splat_int(limit))
  Ints parts = splat_int(0);
  for (int k = first; k < first + SHARE; k += VECTOR) parts += CLIPPED(k);
  const Sum mine = element(running_sums(parts, 1), VECTOR - 1), earlier = sum_of_earlier_lanes(scratch, mine);
  if (LANE == TEAM - 1) kept[0] = earlier + mine;
  team_sync();

  const int excess = area - kept[0], each = excess / LEVELS, rest = excess % LEVELS;
  const float per_step = 1.0f / (LEVELS / max(rest, 1));
  Ints sums = splat_int(earlier);
  for (int k = first; k < first + SHARE; k += VECTOR) {
    sums = carried(sums, 1) + running_sums(CLIPPED(k), 1);
    const Ints levels = k + RAMP, steps = to_ints((to_floats(levels) + 0.5f) * per_step);  // the half absorbs the rounding
    const Ints shared_out = (levels + 1) * each + min(steps + 1, splat_int(rest));
    store_ints(tables + k, round_small(to_floats(sums + shared_out) * scale) + LOWEST_LEVEL);
  }
}
