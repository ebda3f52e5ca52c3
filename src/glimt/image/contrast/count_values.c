// counts[frame][region][channel][bin] is how many values of that region lie in that bin. See regions.h. TILE_Z is the
// frame and the channel, whose edges start at TILE_Z * edges_stride.
//
// With BINNED, bin b is from edges[b] up to, but not including, edges[b + 1]. Otherwise each level of IN is a bin.
// A team has SLOTS counters of its own; with none, it adds straight to `counts`.
#include "image/contrast/levels.h"
#include "image/contrast/regions.h"

#if VECTOR == 1
typedef u32 Counter;
#else
typedef u16 Counter;  // so that 65,536 fit; each hands in what would overflow it
#endif

// -1 for NaN, and for values outside the edges.
FUNC int bin_of(IN pixel, GLOBAL const float *edges, int bins, float low, float high, float scale) {
  if (!BINNED) return level_of(pixel);
  const float value = pixel;
  if (!(value >= low && value < high)) return -1;
  const float guess = (value - low) * scale;  // rounding may put it in a neighbour
  int bin = guess < bins ? (int)guess : bins - 1;
  while (value < edges[bin]) bin--;
  while (value >= edges[bin + 1]) bin++;
  return bin;
}

FUNC void count_one(IN_SHARED Counter *slots, GLOBAL u32 *counts, int bin) {
  if (BINNED && bin < 0) return;
#if VECTOR == 1
  if (SLOTS) shared_add(slots + bin, 1u);
  else global_add(counts + bin, 1u);
#else
  if (__builtin_expect(++slots[bin] == 0, 0)) global_add(counts + bin, 1u << 16);
#endif
}

KERNEL(count_values)(GLOBAL const IN *restrict src, GLOBAL const float *restrict edges, GLOBAL u32 *restrict counts,
                     Regions regions, int bins, int edges_stride) {
  SHARED Counter slots[SLOTS ? SLOTS : 1];
  const Part part = part_of(regions, TILE_X, TILE_Y);
  const int channels = regions.channels, frame = TILE_Z / channels, channel = TILE_Z % channels;
  const int pitch = regions.width * channels;
  src += (i64)frame * regions.height * pitch + channel;
  counts += (((i64)frame * regions.count + TILE_Y) * channels + channel) * bins;
  if (BINNED) edges += (i64)TILE_Z * edges_stride;
  const float low = BINNED ? edges[0] : 0, high = BINNED ? edges[bins] : 1, scale = bins / (high - low);
  if (SLOTS) FOR_TEAM(k, bins) slots[k] = 0;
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
  if (SLOTS) FOR_TEAM(k, bins) hand_in(counts + k, slots[k] + (TILES_X == 1 ? counts[k] : 0), TILES_X == 1);
}
