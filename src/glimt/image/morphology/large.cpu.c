// Erodes or dilates by a rectangle of any height, for the CPU alone. Down the columns it is the method of van Herk
// (1992) and of Gil and Werman (1993): the windows that start in one block of `taps_y` rows are each a suffix of
// that block and a prefix of the next. Along a row, windows grow fourfold in `line`, which stays in the
// first-level cache. A team makes one block of frame TILE_Y. It keeps the suffixes, as keys, in their rows of `dst`.
#include "image/morphology/rows.cpu.h"

// running = the lesser of itself and a row of the image, which may be -1; `line` = the lesser of that and `other`.
FUNC void take_row(u8 *running, u8 *line, const u8 *other, const u8 *src, int row, int pitch, int outside, int flip) {
  const u8 *pixels = src + (i64)max(row, 0) * pitch;
  FOR_GROUPS(x) UNROLLED(g, GROUP) {
    const int at = x + g * PACK;
    const Ints least = least_with(pack_from(running + at), row < 0 ? splat_int(outside) : keys_of(pack_from(pixels + at), flip));
    put_pack(running + at, least);
    if (line) put_pack(line + at, other ? least_with(least, pack_from(other + at)) : least);
  }
}

FUNC Ints least_of_four(const u8 *keys, int a, int b, int c) {
  return least_with(least_with(pack_from(keys), pack_from(keys + a)), least_with(pack_from(keys + b), pack_from(keys + c)));
}

// `first` is the key that the row's first window starts with.
FUNC void along_row(u8 *out, u8 *first, int pitch, int pixel, int taps_x, int flip) {
  int covered = pixel;
  const int wanted = taps_x * pixel;
  for (; 4 * covered < wanted; covered *= 4)  // in place: a pack reads only itself and later ones
    for (int x = 0; x < pitch + wanted - 4 * covered; x += PACK) put_pack(first + x, least_of_four(first + x, covered, 2 * covered, 3 * covered));
  const int last = wanted - covered;
  FOR_GROUPS(x) UNROLLED(g, GROUP)
    put_pack(out + x + g * PACK, pixels_of(least_of_four(first + x + g * PACK, min(covered, last), min(2 * covered, last), last), flip));
}

KERNEL(large_rectangle)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int channels,
                        int taps_x, int taps_y, int anchor_x, int anchor_y, int mode, int outside, int flip) {
  SHARED u8 running[LONGEST_ROW], room[LONGEST_ROW + WIDEST + PACK];
  const int pixel = channels * SIZE, pitch = width * pixel, y0 = TILE_X * taps_y;
  u8 *line = room + anchor_x * pixel;
  src += (i64)TILE_Y * height * pitch;
  dst += (i64)TILE_Y * height * pitch;

  FOR_GROUPS(x) UNROLLED(g, GROUP) put_pack(running + x + g * PACK, splat_int(NOTHING));
  for (int y = y0 + taps_y - 1; y >= y0; y--)
    take_row(running, y < height ? dst + (i64)y * pitch : 0, 0, src, border_index(y - anchor_y, height, mode), pitch, outside, flip);

  FOR_GROUPS(x) UNROLLED(g, GROUP) put_pack(running + x + g * PACK, splat_int(NOTHING));
  for (int y = y0; y < min(height, y0 + taps_y); y++) {
    u8 *out = dst + (i64)y * pitch;
    take_row(running, line, out, src, border_index(y + taps_y - 1 - anchor_y, height, mode), pitch, outside, flip);
    add_borders(line, width, channels, taps_x, anchor_x, mode, outside);
    along_row(out, room, pitch, pixel, taps_x, flip);
  }
}
