// Erodes or dilates by a large rectangle, for the CPU alone. Down the columns it is the method of van Herk (1992) and
// of Gil and Werman (1993): the windows of a block of up to `taps_y` rows share a core, and each adds a suffix of the
// rows above it and a prefix of those below. Their minima go into padded lines, along which windows grow fourfold.
// A team makes `blocks` blocks of `block_h` rows, counted through all the frames, each in pieces of piece_w bytes.
#include "image/morphology/rows.cpu.h"

// lines[i] = the least of rows i to i + taps - 1, for `count` lines.
FUNC void down_columns(u8 *lines, const u8 *from, const i64 *rows, int count, int taps, int line_bytes, int bytes,
                       bool may_overrun, const Image *image) {
#define TAKE_ROW(packs, load, t) \
  UNROLLED(g, packs) least[g] = least_with(least[g], keys_of(load(from + rows[t] + x + g * PACK), flip))
#define TAKE_PACKS(packs, load) {                                                       \
    Ints least[packs];                                                                  \
    UNROLLED(g, packs) least[g] = splat_int(NOTHING);                                   \
    ROLLED for (int t = taps - 1; t >= count; t--) TAKE_ROW(packs, load, t);            \
    u8 *line = lines + count * line_bytes + x;                                          \
    ROLLED for (int i = count - 1; i >= 0; i--) {                                       \
      TAKE_ROW(packs, load, i);                                                         \
      line -= line_bytes;                                                               \
      UNROLLED(g, packs) put_pack(line + g * PACK, least[g]);                           \
    }                                                                                   \
    UNROLLED(g, packs) least[g] = splat_int(NOTHING);                                   \
    ROLLED for (int i = 1; i < count; i++) {                                            \
      TAKE_ROW(packs, load, taps - 1 + i);                                              \
      line += line_bytes;                                                               \
      UNROLLED(g, packs) put_pack(line + g * PACK, least_with(least[g], pack_from(line + g * PACK))); \
    }                                                                                   \
  }
  const int flip = image->flip;
  FOR_PACKS_OF_IMAGE(TAKE_PACKS)
}

FUNC Ints least_of_four(const u8 *keys, int a, int b, int c) {
  return least_with(least_with(pack_from(keys), pack_from(keys + a)), least_with(pack_from(keys + b), pack_from(keys + c)));
}

// Makes `bytes` of `count` rows. `first` is the key that the first window starts with, and `window` is in bytes.
// Meanwhile it fetches the same part of the image from `next` on, and of the results from `next_out` on.
FUNC void along_lines(u8 *out, u8 *first, int count, int line_bytes, int bytes, int pixel, int window, int pitch, int flip,
                      const u8 *next, const u8 *next_out) {
  int covered = pixel;
  for (; 4 * covered < window; covered *= 4) {  // in place: a pack reads only itself and later ones
    const u8 *end = first + (count - 1) * line_bytes + bytes + window - 4 * covered;
    _Pragma("unroll 2") for (u8 *keys = first - (u64)first % PACK; keys < end; keys += PACK)
      put_pack(keys, least_of_four(keys, covered, 2 * covered, 3 * covered));
  }
  const int last = window - covered, second = min(covered, last), third = min(2 * covered, last);
  for (int i = 0; i < count; i++, first += line_bytes, out += pitch, next += pitch, next_out += pitch) {
    if (bytes < PACK) put_some(out, pixels_of(least_of_four(first, second, third, last), flip), bytes);
    else for (int start = 0; start < bytes; start += PACK) {
      const int x = min(start, bytes - PACK);
      __builtin_prefetch(next + x, 0, 2), __builtin_prefetch(next_out + x, 1, 2);
      put_pack(out + x, pixels_of(least_of_four(first + x, second, third, last), flip));
    }
  }
}

KERNEL(large_rectangle)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int channels,
                        int frames, int blocks, int block_h, int piece_w, int line_bytes, int together, int taps_x,
                        int taps_y, int anchor_x, int anchor_y, int mode, int outside, int flip) {
  SHARED u8 room[ROOM];
  SHARED i64 rows[2 * MOST_TAPS];
  const int pixel = channels * SIZE, pitch = width * pixel, left = anchor_x * pixel, right = (taps_x - 1) * pixel - left;
  const Image image = {src + (i64)frames * height * pitch, width, height, channels, pitch, mode, outside, flip};
  const int in_frame = (height + block_h - 1) / block_h;
  const i64 first_block = (i64)TILE_X * blocks;
  u8 *lines = room + (left + PACK - 1) / PACK * PACK;

  for (i64 block = first_block; block < min(first_block + blocks, (i64)frames * in_frame); block++) {
    const int y0 = block % in_frame * block_h, top = y0 - anchor_y, count = min(block_h, height - y0);
    const i64 frame = block / in_frame * height * pitch;
    // In place of a constant border a window takes the nearest row, which it holds anyway. The constant comes later.
    if (mode == CONSTANT) for (int t = 0; t < count + taps_y - 1; t++) rows[t] = (i64)max(min(top + t, height - 1), 0) * pitch;
    else for (int t = 0; t < count + taps_y - 1; t++) rows[t] = (i64)border_index(top + t, height, mode) * pitch;
    const bool may_overrun = image.end - src - frame >= (i64)height * pitch + PACK;

    for (int x0 = 0; x0 < pitch; x0 += piece_w) {
      const Piece piece = piece_of_row(x0, piece_w, left, right, pitch);
      down_columns(lines, src + frame + piece.start, rows, count, taps_y, line_bytes, piece.bytes,
                   may_overrun || piece.start + piece.bytes + PACK <= pitch || (mode == CONSTANT && pitch >= PACK && top + count + taps_y <= height), &image);
      if (mode == CONSTANT && outside != NOTHING) for (int i = 0; i < count; i++) {
        u8 *line = lines + i * line_bytes;
        if (top + i < 0 || top + i + taps_y > height)
          for (int x = 0; x < piece.bytes; x += PACK) put_pack(line + x, least_with(pack_from(line + x), splat_int(outside)));
      }
      const i64 here = frame + (i64)y0 * pitch + x0;
      const i64 next = x0 + piece_w < pitch ? here + piece_w : here - x0 + (i64)count * pitch;
      for (int i = 0; i < count; i += together) {
        const i64 down = (i64)i * pitch;
        // Only now, since the lines before have grown into a border that they share.
        for (int k = i; k < min(i + together, count); k++) add_borders(lines + k * line_bytes, &piece, &image);
        along_lines(dst + here + down, lines + i * line_bytes + x0 - left - piece.start, min(together, count - i), line_bytes,
                    min(piece_w, pitch - x0), pixel, taps_x * pixel, pitch, flip,
                    src + next + down + (i64)(taps_y - 1 - anchor_y) * pitch + right, dst + next + down);
      }
    }
  }
}
