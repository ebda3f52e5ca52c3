// Erodes or dilates by a small rectangle, for the CPU alone. There, filling flat.c's tile costs more than so few
// minima do. This makes one row at a time: down the image's columns into `line`, which stays in the first-level
// cache, then along it. Rows hold from GROUP packs to LONGEST_ROW bytes. A team makes TILE_H rows of frame TILE_Y.
#include "image/morphology/rows.cpu.h"

#define MARGIN (4 * SIZE * MOST_TAPS)  // bytes, for four channels

KERNEL(small_rectangle)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int channels,
                        int taps_x, int taps_y, int anchor_x, int anchor_y, int mode, int outside, int flip) {
  SHARED u8 room[MARGIN + LONGEST_ROW + MARGIN];
  u8 *line = room + MARGIN;
  const int pitch = width * channels * SIZE;
  src += (i64)TILE_Y * height * pitch;
  dst += (i64)TILE_Y * height * pitch;

  for (int y = TILE_X * TILE_H; y < min(height, (TILE_X + 1) * TILE_H); y++) {
    const u8 *rows[MOST_TAPS];
    int count = 0;
    for (int t = 0; t < taps_y; t++) {
      const int row = border_index(y + t - anchor_y, height, mode);
      if (row >= 0) rows[count++] = src + (i64)row * pitch;
    }
    const Ints start = splat_int(count < taps_y ? outside : NOTHING);
    FOR_GROUPS(x) {
      Ints least[GROUP];
      UNROLLED(g, GROUP) least[g] = start;
      ROLLED for (int t = 0; t < count; t++) UNROLLED(g, GROUP) least[g] = least_with(least[g], keys_of(pack_from(rows[t] + x + g * PACK), flip));
      UNROLLED(g, GROUP) put_pack(line + x + g * PACK, least[g]);
    }

    add_borders(line, width, channels, taps_x, anchor_x, mode, outside);
    FOR_GROUPS(x) {
      const u8 *first = line + x - anchor_x * channels * SIZE;
      Ints least[GROUP];
      UNROLLED(g, GROUP) least[g] = pack_from(first + g * PACK);
      ROLLED for (int t = 1; t < taps_x; t++) UNROLLED(g, GROUP) least[g] = least_with(least[g], pack_from(first + t * channels * SIZE + g * PACK));
      UNROLLED(g, GROUP) put_pack(dst + (i64)y * pitch + x + g * PACK, pixels_of(least[g], flip));
    }
  }
}
