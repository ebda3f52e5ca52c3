// Copies each frame's features, frame after frame, from a block with `room` for each to one of just their `total`.
// A block holds one field after another: `descriptor_words` a feature, 2 of position, then fields of 1.
// A team copies TILE words of frame TILE_Z at a time; TILE_Y counts through a feature's words.
#include "features/sift/sift.h"

KERNEL(repack_features)(GLOBAL const u32 *restrict src, GLOBAL const int *restrict status, GLOBAL u32 *restrict dst,
                        int total, int room, int frames, int descriptor_words) {
  const int word = TILE_Y, count = min(status[TILE_Z * COUNTERS + FEATURES], room);
  if (TILE_X * TILE >= count) return;
  int before = 0;
  for (int frame = 0; frame < TILE_Z; frame++) before += min(status[frame * COUNTERS + FEATURES], room);
  const i64 field = word < descriptor_words ? 0 : word < descriptor_words + 2 ? descriptor_words : word;
  const i64 words = word < descriptor_words ? descriptor_words : word < descriptor_words + 2 ? 2 : 1;
  const i64 first = (word - field) * count;
  src += (field * frames + words * TILE_Z) * room + first;
  dst += field * total + words * before + first;
  FOR_TILES(tile, (count + TILE - 1) / TILE) FOR_X(i, min(TILE, count - tile * TILE)) dst[tile * TILE + i] = src[tile * TILE + i];
}
