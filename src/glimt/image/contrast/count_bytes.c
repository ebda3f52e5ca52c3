// counts[frame][region][channel][level] is how many bytes of that region have that level. See regions.h.
#include "image/contrast/regions.h"

// On the CPU, neighbours go to different copies of the counts: they are often equal, and would wait for each other.
#define COPIES (VECTOR == 1 ? CHANNELS : CHANNELS == 3 ? 6 : 8)
#define CHUNK (VECTOR == 1 ? 16 : 24)
#define STRIDE 272  // between copies, so that equal levels differ in their bank, and in the address's low 12 bits

FUNC void count_chunk(IN_SHARED u32 *levels, GLOBAL const u8 *bytes, int channel) {
#if VECTOR == 1
  const uint4 four = *(GLOBAL const uint4 *)bytes;
  const u32 words[4] = {four.x, four.y, four.z, four.w};
  UNROLLED(k, CHUNK) shared_add(levels + (channel + k) % CHANNELS * STRIDE + (words[k / 4] >> k % 4 * 8 & 255), 1u);
#else
  u32 words[CHUNK / 4];
  __builtin_memcpy(words, bytes, CHUNK);
  UNROLLED(k, CHUNK) levels[k % COPIES * STRIDE + (words[k / 4] >> k % 4 * 8 & 255)]++;
#endif
}

KERNEL(count_bytes)(GLOBAL const u8 *restrict src, GLOBAL u32 *restrict counts, Regions regions) {
  SHARED u32 levels[COPIES * STRIDE];
  const Part part = part_of(regions, TILE_X, TILE_Y);
  const int pitch = regions.width * CHANNELS, length = (part.edge - part.left) * CHANNELS;
  src += (i64)TILE_Z * regions.height * pitch;
  counts += ((i64)TILE_Z * regions.count + TILE_Y) * CHANNELS * 256;
  FOR_TEAM(k, COPIES * STRIDE) levels[k] = 0;
  team_sync();

  FOR_Y(j, part.bottom - part.top) {
    GLOBAL const u8 *row = advance(src, border_index(part.top + j, regions.height, MIRROR), pitch);
    GLOBAL const u8 *first = row + part.left * CHANNELS;
    const int head = VECTOR == 1 ? min(length, (int)(-(u64)first % CHUNK)) : 0;  // a GPU's chunks are aligned
    const int chunks = (length - head) / CHUNK, tail = head + chunks * CHUNK;
    FOR_X(i, chunks) count_chunk(levels, first + head + i * CHUNK, (head + i * CHUNK) % CHANNELS);
    FOR_X(i, head + (part.right - part.left) * CHANNELS - tail) {
      const int x = part.left * CHANNELS + (i < head ? i : tail + i - head);
      shared_add(levels + x % CHANNELS * STRIDE + row[border_element(x, regions.width, CHANNELS, MIRROR)], 1u);
    }
  }
  team_sync();

  FOR_TEAM(k, CHANNELS * 256) {
    u32 count = 0;
    UNROLLED(copy, COPIES / CHANNELS) count += levels[(copy * CHANNELS + k / 256) * STRIDE + k % 256];
    hand_in(counts + k, count, TILES_X == 1);
  }
}
