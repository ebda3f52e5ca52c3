// Otsu's threshold (1979) of histogram TILE_X: the first bin that, as the last of the lower class, gives the greatest
// variance between the classes. limits[TILE_X] is that bin plus `lowest`, or with `edges` the bin's greatest float.
// It is 0 if all values are in one bin, as in OpenCV.
//
// That variance is (mean - lower mean) * (upper mean - mean). It is found in fixed point, since not every device has
// float64, and float32 cannot tell neighbouring bins apart. A lane tries a stretch of the bins, a power of two.
typedef u64 Sum;
#include "image/segment/thresholds/extremes.h"
#include "primitives/scan/team_scan.h"

// moment / count, with 48 bits after the point, by long division. The quotient is under 2^16, and the count 2^32.
FUNC u64 mean_of(u64 moment, u64 count) {
  const u64 high = (moment << 16) / count, remainder = (moment << 16) - high * count;
  return high << 32 | (remainder << 32) / count;
}

// a * b / 2^64, less at most 2.
FUNC u64 high_product(u64 a, u64 b) {
  const u64 a1 = a >> 32, a0 = (u32)a, b1 = b >> 32, b0 = (u32)b;
  return a1 * b1 + (a1 * b0 >> 32) + (a0 * b1 >> 32);
}

KERNEL(otsu)(GLOBAL const u32 *restrict counts, GLOBAL const float *restrict edges, GLOBAL float *restrict limits,
             int bins, int lowest, int has_edges) {
  SHARED Sum count_scratch[TEAM_SCAN_SCRATCH], moment_scratch[TEAM_SCAN_SCRATCH], totals[2], scores[TEAM];
  SHARED int choices[TEAM];
  const int first = LANE * (bins / TEAM), end = first + bins / TEAM;
  const u64 width = 65536 / bins;  // of a bin, so that the means use all their bits
  counts += (i64)TILE_X * bins;
  Sum my_count = 0, my_moment = 0;
  for (int bin = first; bin < end; bin++) my_count += counts[bin], my_moment += (u64)counts[bin] * bin * width;
  Sum count = sum_of_earlier_lanes(count_scratch, my_count), moment = sum_of_earlier_lanes(moment_scratch, my_moment);
  if (LANE == TEAM - 1) totals[0] = count + my_count, totals[1] = moment + my_moment;
  team_sync();

  const Sum all_count = totals[0], all_moment = totals[1], mean = mean_of(all_moment, max(all_count, (u64)1));
  u64 best = 0;
  int choice = 0;
  for (int bin = first; bin < end; bin++) {
    count += counts[bin], moment += (u64)counts[bin] * bin * width;
    if (counts[bin] == 0 || count == all_count) continue;
    const u64 lower_gap = mean - mean_of(moment, count), upper_gap = mean_of(all_moment - moment, all_count - count) - mean;
    const u64 score = high_product(lower_gap, upper_gap) + 1;  // any split beats none
    if (score > best) best = score, choice = bin;
  }
  scores[LANE] = best, choices[LANE] = choice;
  team_sync();

  if (LANE == 0) {
    for (int lane = 1; lane < TEAM; lane++) if (scores[lane] > best) best = scores[lane], choice = choices[lane];
    const float limit = has_edges ? next_float(edges[(i64)TILE_X * (bins + 1) + choice + 1], -1) : (float)(choice + lowest);
    limits[TILE_X] = best ? limit : 0.0f;
  }
}
