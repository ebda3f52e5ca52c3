// Writes the sizes of each pair's two sets of descriptors into the table of features/matching/nearest.h, so that
// the host need not wait for the frame's count. One team does it all.
#include "pipelines/tracking/links/records.h"

KERNEL(count_pairs)(GLOBAL const Request *restrict requests, GLOBAL const int *restrict count, GLOBAL int *restrict ranges, int pairs) {
  FOR_TEAM(i, pairs) ranges[4 * i + 1] = count[0], ranges[4 * i + 3] = requests[i].features;
}
