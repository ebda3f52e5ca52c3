// counts[frame][region][channel][bin] is how many values of that region lie in that bin. See regions.h. TILE_Z is the
// frame and the channel, whose edges start at TILE_Z * edges_stride.
//
// A team has counters of its own for SLOTS bins, and adds the others straight to `counts`. Of levels, it takes those
// near 0, which are all that a 12-bit sensor or a depth camera gives.
#include "image/contrast/bins.h"
#include "image/contrast/regions.h"

#define FIRST_SLOT (BINNED || LOWEST_LEVEL == 0 ? 0 : -LOWEST_LEVEL - SLOTS / 2)

FUNC void count_one(IN_SHARED u32 *slots, GLOBAL u32 *counts, int bin) {
  if (BINNED && bin < 0) return;
  const u32 slot = bin - FIRST_SLOT;
  if (slot < SLOTS) shared_add(slots + slot, 1u);
  else global_add(counts + bin, 1u);
}

KERNEL(count_values)(GLOBAL const IN *restrict src, GLOBAL const float *restrict edges, GLOBAL u32 *restrict counts,
                     Regions regions, int bins, int edges_stride) {
  SHARED u32 slots[SLOTS];
  const Part part = part_of(regions, TILE_X, TILE_Y);
  const int channels = regions.channels, frame = TILE_Z / channels, channel = TILE_Z % channels;
  const int pitch = regions.width * channels;
  src += (i64)frame * regions.height * pitch + channel;
  counts += (((i64)frame * regions.count + TILE_Y) * channels + channel) * bins;
  if (BINNED) edges += (i64)TILE_Z * edges_stride;
  const float low = BINNED ? edges[0] : 0, high = BINNED ? edges[bins] : 1, scale = bins / (high - low);
  FOR_TEAM(k, min(bins, SLOTS)) slots[k] = 0;
  team_sync();

  FOR_Y(j, part.bottom - part.top) {
    GLOBAL const IN *row = advance(src, border_index(part.top + j, regions.height, MIRROR), pitch * (int)sizeof(IN));
    GLOBAL const IN *first = row + part.left * channels;
    const int groups = (part.edge - part.left) / (8 * TEAM_X), done = part.left + groups * 8 * TEAM_X;
    for (int group = 0; group < groups; group++) {
      IN pixels[8];  // all loads start before the first is needed
      UNROLLED(k, 8) pixels[k] = first[((group * 8 + k) * TEAM_X + LANE_X) * channels];
      UNROLLED(k, 8) count_one(slots, counts, bin_of(pixels[k], edges, bins, low, high, scale));
    }
    FOR_X(i, part.right - done) {
      const IN pixel = row[border_index(done + i, regions.width, MIRROR) * channels];
      count_one(slots, counts, bin_of(pixel, edges, bins, low, high, scale));
    }
  }
  team_sync();
  FOR_TEAM(k, min(bins, SLOTS)) hand_in(counts + FIRST_SLOT + k, slots[k], TILES_X == 1);
}
