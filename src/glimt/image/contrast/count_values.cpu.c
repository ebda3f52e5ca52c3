// count_values.c for the CPU, where a team has counters for all bins. They have 16 bits, so that 65,536 fit, and each
// hands in what would overflow it. Neighbours go to different COPIES: they are often equal, and would wait for each other.
#include "image/contrast/bins.h"
#include "image/contrast/regions.h"
#include "primitives/maths/elementary.h"

#define STRIDE (SLOTS + 32)  // with room for bins -1 and `bins`, which take what is not counted
#define CHUNK 128

FUNC void count_one(u16 *slots, u32 *counts, int bins, int copy, i64 bin) {
  if (__builtin_expect(++slots[copy % COPIES * STRIDE + bin] == 0, 0) && bin >= 0 && bin < bins) global_add(counts + bin, 1u << 16);
}

// If every edge scales to within a quarter of its number, a value lies in one of the two bins beside its nearest edge.
FUNC bool are_even(const float *edges, int bins, float scale) {
  bool all = 1;
  for (int k = 0; k <= bins; k++) all &= fabs((edges[k] - edges[0]) * scale - k) < 0.25f;
  return all;
}

// CHUNK values, between even edges.
FUNC void count_chunk(u16 *slots, u32 *counts, const IN *first, int channels, const float *edges, int bins, float scale) {
  IN gathered[CHUNK];
  if (channels > 1) for (int k = 0; k < CHUNK; k++) gathered[k] = first[k * channels];
  const IN *values = channels > 1 ? gathered : first;
  u32 nearest[CHUNK];
  for (int k = 0; k < CHUNK; k += VECTOR) {
    const Floats place = (load_floats(values + k) - edges[0]) * scale;
    store_ints(nearest + k, round_small(min(place > 0 ? place : splat(0), splat(bins))));
  }
  ROLLED for (int done = 0; done < CHUNK; done += 8) UNROLLED(k, 8) {
    const i64 edge = nearest[done + k];
    count_one(slots, counts, bins, k, edge - !(values[done + k] >= edges[edge]));
  }
}

KERNEL(count_values_on_cpu)(GLOBAL const IN *restrict src, GLOBAL const float *restrict edges, GLOBAL u32 *restrict counts,
                            Regions regions, int bins, int edges_stride) {
  SHARED u16 room[COPIES * STRIDE];
  u16 *slots = room + 1;
  const Part part = part_of(regions, TILE_X, TILE_Y);
  const int channels = regions.channels, frame = TILE_Z / channels, channel = TILE_Z % channels;
  const i64 pitch = (i64)regions.width * channels;
  src += frame * pitch * regions.height + channel;
  counts += (((i64)frame * regions.count + TILE_Y) * channels + channel) * bins;
  if (BINNED) edges += (i64)TILE_Z * edges_stride;
  const float low = BINNED ? edges[0] : 0, high = BINNED ? edges[bins] : 1, scale = bins / (high - low);
  const bool is_even = BINNED && are_even(edges, bins, scale);
  UNROLLED(copy, COPIES) __builtin_memset(room + copy * STRIDE, 0, (bins + 2) * sizeof(u16));

  for (int y = part.top; y < part.bottom; y++) {
    const IN *row = src + border_index(y, regions.height, MIRROR) * pitch;
    i64 x = part.left;
    if (is_even) for (; x + CHUNK <= part.edge; x += CHUNK) count_chunk(slots, counts, row + x * channels, channels, edges, bins, scale);
    if (!BINNED) for (; x + 8 <= part.edge; x += 8) UNROLLED(k, 8) count_one(slots, counts, bins, k, level_of(row[(x + k) * channels]));
    for (; x < part.right; x++) {
      const IN pixel = row[border_index(x, regions.width, MIRROR) * channels];
      count_one(slots, counts, bins, 0, bin_of(pixel, edges, bins, low, high, scale));
    }
  }

#define COUNT(bin) ({ u32 count = 0; UNROLLED(copy, COPIES) count += slots[copy * STRIDE + (bin)]; count; })
  if (TILES_X == 1) for (int bin = 0; bin < bins; bin++) counts[bin] += COUNT(bin);
  else for (int bin = 0; bin < bins; bin++) hand_in(counts + bin, COUNT(bin), 0);
}
