// Otsu's threshold (1979) of histogram TILE_X: the first bin that, as the last of the lower class, gives the greatest
// variance between the classes. limits[TILE_X] is that bin plus `lowest`, or with `edges` the bin's greatest float.
// It is 0 if all values are in one bin, as in OpenCV.
//
// That variance is (mean - lower mean) * (upper mean - mean). It is found in fixed point, since not every device has
// float64, and float32 cannot tell neighbouring bins apart. Both means rise with the bin, so their values at
// the ends of a STRETCH of bins bound the variance within it, and few stretches need be searched.
typedef u64 Sum;
#include "image/segment/thresholds/extremes.h"
#include "primitives/scan/team_scan.h"

#define STRETCHES (BINS / STRETCH)
#define SHARE (STRETCHES / TEAM)
#define WIDTH (65536 / BINS)  // of a bin, so that the means use all their bits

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

typedef struct { u64 count, moment; } Class;

// The variance with the lower class of one split and the upper class of a later one, plus 1, so that any split beats none.
FUNC u64 score_of(Class lower, Class later, Class all, u64 mean) {
  const u64 lower_gap = mean - (lower.count ? mean_of(lower.moment, lower.count) : 0);
  const u64 upper_mean = later.count < all.count ? mean_of(all.moment - later.moment, all.count - later.count) : ~(u64)0;
  return high_product(lower_gap, upper_mean - mean) + 1;
}

FUNC bool is_split(Class lower, Class all) { return lower.count && lower.count < all.count; }

KERNEL(otsu)(GLOBAL const u32 *restrict counts, GLOBAL const float *restrict edges, GLOBAL float *restrict limits,
             int lowest, int has_edges) {
  SHARED Sum count_scratch[TEAM_SCAN_SCRATCH], moment_scratch[TEAM_SCAN_SCRATCH];
  SHARED u64 moments_before[STRETCHES + 1];
  SHARED u32 counts_before[STRETCHES + 1], reached[1], winner[3];
  counts += (i64)TILE_X * BINS;
  if (LANE == 0) counts_before[0] = 0, moments_before[0] = 0, reached[0] = 0, winner[0] = winner[1] = winner[2] = 0;
  FOR_X(s, STRETCHES) {
    u32 count = 0;
    u64 moment = 0;
    UNROLLED(k, STRETCH) count += counts[s * STRETCH + k], moment += (u64)counts[s * STRETCH + k] * k;
    counts_before[s + 1] = count, moments_before[s + 1] = (moment + (u64)count * (s * STRETCH)) * WIDTH;
  }
  team_sync();

  Class own = {0, 0};
  for (int s = LANE * SHARE + 1; s <= (LANE + 1) * SHARE; s++) own.count += counts_before[s], own.moment += moments_before[s];
  own.count = sum_of_earlier_lanes(count_scratch, own.count);
  own.moment = sum_of_earlier_lanes(moment_scratch, own.moment);
  for (int s = LANE * SHARE + 1; s <= (LANE + 1) * SHARE; s++) {
    own.count += counts_before[s], own.moment += moments_before[s];
    counts_before[s] = (u32)own.count, moments_before[s] = own.moment;
  }
  team_sync();

  // The high half of the best score at the stretches' ends.
  const Class all = {counts_before[STRETCHES], moments_before[STRETCHES]};
  const u64 mean = mean_of(all.moment, max(all.count, (u64)1));
  if (STRETCH > 1) FOR_X(s, STRETCHES) {
    const Class lower = {counts_before[s + 1], moments_before[s + 1]};
    if (lower.count > counts_before[s] && is_split(lower, all)) shared_max(reached, (u32)(score_of(lower, lower, all, mean) >> 32));
  }
  team_sync();

  u64 best = 0;
  int best_bin = 0;
  FOR_X(s, STRETCHES) {
    Class lower = {counts_before[s], moments_before[s]};
    const Class later = {counts_before[s + 1], moments_before[s + 1]};
    if (later.count == lower.count) continue;
    if (STRETCH > 1 && (score_of(lower, later, all, mean) + 2) >> 32 < reached[0]) continue;
    ROLLED for (int bin = s * STRETCH; bin < (s + 1) * STRETCH; bin++) {
      lower.count += counts[bin], lower.moment += (u64)counts[bin] * (bin * WIDTH);
      const u64 score = counts[bin] && is_split(lower, all) ? score_of(lower, lower, all, mean) : 0;
      if (score > best) best = score, best_bin = bin;
    }
  }

  // The team's best by its high half, then by its low half, then by the first bin.
  const u32 high = (u32)(best >> 32), low = (u32)best;
  shared_max(winner, high);
  team_sync();
  if (high == winner[0]) shared_max(winner + 1, low);
  team_sync();
  if (high == winner[0] && low == winner[1]) shared_max(winner + 2, (u32)(BINS - 1 - best_bin));
  team_sync();
  if (LANE == 0) {
    const int bin = BINS - 1 - winner[2];
    const float limit = has_edges ? next_float(edges[(i64)TILE_X * (BINS + 1) + bin + 1], -1) : (float)(bin + lowest);
    limits[TILE_X] = winner[0] | winner[1] ? limit : 0.0f;
  }
}
