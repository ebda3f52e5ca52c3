// What the counting kernels share. A frame is cut into regions of one size, which may reach past its right and lower
// edges; there it is mirrored. Team (part, region) counts `run` rows of that region.
#include "primitives/pixels/border.h"

typedef struct { int width, height, channels, region_w, region_h, across, count, run; } Regions;

// Columns from `left` to `edge` lie within the frame, and those from there to `right` beyond it.
typedef struct { int top, bottom, left, edge, right; } Part;

FUNC Part part_of(Regions regions, int part, int region) {
  const int top = region / regions.across * regions.region_h, left = region % regions.across * regions.region_w;
  const int right = left + regions.region_w;
  const Part result = {top + part * regions.run, top + min(regions.region_h, (part + 1) * regions.run),
                       left, max(left, min(right, regions.width)), right};
  return result;
}

// A team that has a region to itself needs neither atomics nor cleared counts.
FUNC void hand_in(GLOBAL u32 *total, u32 count, bool is_alone) {
  if (is_alone) *total = count;
  else if (count) global_add(total, count);
}
