// Erodes or dilates by any flat footprint, for the CPU alone. It first takes the minima down each distinct column
// of the footprint, straight from the image, into one line each. A column that holds an earlier one starts from
// that one's line. The results are then the least of those lines, each moved sideways to its column. `program` is
//
//   for each of `line_count` lines   the earlier line that it starts from or -1, n, and n rows from the result's
//   for each of `tap_count` columns  its line, and its pixels to the right of the result
//
// A team makes tile_h rows, counted through all the frames, in the order of memory: piece_w bytes of `together` rows at
// a time. Several rows must be whole, with a constant border. They then lie end to end, and `margins` tells which taps
// leave their row: it has each key's pixels to the left in its row, and from `line_bytes` on those to the right.
#include "image/morphology/rows.cpu.h"

#define FETCH(bytes, g) if ((g) * PACK % 64 == 0) __builtin_prefetch((bytes) + (g) * PACK)  // once a cache line
typedef UNIT Units __attribute__((vector_size(PACK)));

// Makes `count` lines in one pass, each from the one before and its own `rows`, which end at its entry of `ends`. The
// first starts from `earlier`, if there is one, and from `start`. They overrun `bytes` by less than a pack.
// Meanwhile it fetches as many bytes from `wanted`, if there is one, so that memory is busy in both passes.
FUNC void down_columns(u8 *lines, int count, int line_bytes, const u8 *earlier, const u8 *from, const i64 *rows, const int *ends,
                       int start, int bytes, bool may_overrun, const u8 *wanted, const Image *image) {
#define TAKE_PACKS(packs, load) {                                                                          \
    Ints least[packs];                                                                                     \
    UNROLLED(g, packs) least[g] = splat_int(start);                                                        \
    if (wanted) UNROLLED(g, packs) FETCH(wanted + x, g);                                                   \
    if (earlier) UNROLLED(g, packs) least[g] = least_with(least[g], pack_from(earlier + x + g * PACK));    \
    ROLLED for (int j = 0, t = 0; j < count; j++) {                                                        \
      ROLLED for (; t < ends[j]; t++) UNROLLED(g, packs)                                                   \
        least[g] = least_with(least[g], keys_of(load(from + rows[t] + x + g * PACK), flip));               \
      UNROLLED(g, packs) put_pack(lines + j * line_bytes + x + g * PACK, least[g]);                        \
    }                                                                                                      \
  }
  const int flip = image->flip;
  FOR_PACKS_OF_IMAGE(TAKE_PACKS)
}

// Fills the lines with `bytes` from byte x of row y of a frame. Rows after y must not need the border.
FUNC void fill_lines(u8 *lines, const int *program, int line_count, int line_bytes, const u8 *frame, int y, int x,
                     int bytes, int above, int below, const u8 *out, const Image *image) {
  const u8 *from = frame + (i64)y * image->pitch + x;
  const bool may_overrun = image->end - from >= (image->mode == CONSTANT ? below : image->height) * (i64)image->pitch + bytes + PACK;
  for (int j = 0, first = 0; j < line_count; first = j) {
    const u8 *earlier = program[0] < 0 ? 0 : lines + program[0] * line_bytes;
    i64 rows[MOST_TAPS];
    int ends[PASS_ROWS], count = 0, start = NOTHING;
    // Lines that continue one another share a pass, except where a constant border, which joins by `start`, is near.
    const bool is_inner = y >= above && y + below < image->height;
    do {
      for (int t = 0; t < program[1]; t++) {
        const int row = border_index(y + program[2 + t], image->height, image->mode);
        if (row >= 0) rows[count++] = (i64)(row - y) * image->pitch;
        else start = image->outside;
      }
      ends[j++ - first] = count, program += 2 + program[1];
    } while (is_inner && j < line_count && program[0] == j - 1 && count + program[1] <= PASS_ROWS);
    down_columns(lines + first * line_bytes, j - first, line_bytes, earlier, from, rows, ends, start, bytes, may_overrun,
                 j == line_count ? out : 0, image);
  }
}

// `next` is the part of the image that the next call of fill_lines is the first to read.
FUNC void along_lines(u8 *out, const u8 *lines, const int *taps, int tap_count, int line_bytes, int bytes,
                      const u8 *margins, const u8 *next, const Image *image) {
  const int pixel = image->channels * SIZE, flip = image->flip;
  const Ints outside = splat_int(image->outside);
  for (int first = 0; first < bytes; first += SPAN) {
    const int x = max(min(first, bytes - SPAN), 0);
    Ints least[GROUP];
    UNROLLED(g, GROUP) least[g] = splat_int(NOTHING);
    UNROLLED(g, GROUP) FETCH(next + x, g);
    ROLLED for (int t = 0; t < tap_count; t++) {
      const int across = taps[2 * t + 1];
      const u8 *keys = lines + taps[2 * t] * line_bytes + across * pixel + x;
      if (margins && across) UNROLLED(g, GROUP) {
        const Units margin = (Units)pack_from(margins + (across > 0) * line_bytes + x + g * PACK);
        const Ints leaves = (Ints)(margin < (UNIT)max(across, -across));
        least[g] = least_with(least[g], (pack_from(keys + g * PACK) & ~leaves) | (outside & leaves));
      }
      else UNROLLED(g, GROUP) least[g] = least_with(least[g], pack_from(keys + g * PACK));
    }
    if (bytes >= SPAN) UNROLLED(g, GROUP) put_pack(out + x + g * PACK, pixels_of(least[g], flip));
    else UNROLLED(g, GROUP) put_some(out + g * PACK, pixels_of(least[g], flip), bytes - g * PACK);
  }
}

KERNEL(columns_then_rows)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, GLOBAL const int *restrict program,
                          GLOBAL const int *restrict taps, GLOBAL const u8 *restrict margins, int line_count,
                          int tap_count, int line_bytes, int width, int height, int channels, int frames, int piece_w,
                          int tile_h, int together, int above, int below, int left, int right, int mode, int outside,
                          int flip) {
  SHARED u8 room[ROOM];
  const int pixel = channels * SIZE, pitch = width * pixel;
  const i64 all_rows = (i64)frames * height, first = (i64)TILE_X * tile_h, last = min(first + tile_h, all_rows);
  const Image image = {src + all_rows * pitch, width, height, channels, pitch, mode, outside, flip};
  u8 *lines = room + (left * pixel + PACK - 1) / PACK * PACK;

  int top = first % height, y = top;
  for (i64 row = first; row < last; row += together, top = y) for (int x0 = 0; x0 < pitch; x0 += piece_w) {
    const Piece piece = piece_of_row(x0, piece_w, left * pixel, right * pixel, pitch);
    const int rows = min((i64)together, last - row);
    u8 *out = dst + row * pitch + x0;
    y = top;
    for (int done = 0, count; done < rows; done += count) {
      count = y < above ? 1 : max(min(rows - done, height - below - y), 1);
      const u8 *frame = src + (row + done - y) * pitch;
      fill_lines(lines + done * pitch, program, line_count, line_bytes, frame, y, piece.start, (count - 1) * pitch + piece.bytes,
                 above, below, out + done * pitch, &image);
      y = y + count < height ? y + count : 0;
    }
    const u8 *next = src + (row + below) * pitch + (x0 + piece_w < pitch ? x0 + piece_w : together * pitch);
    if (together > 1) {
      along_lines(out, lines, taps, tap_count, line_bytes, rows * pitch, margins, next, &image);
      continue;
    }
    for (int j = 0; j < line_count; j++) add_borders(lines + j * line_bytes, &piece, &image);
    along_lines(out, lines + x0 - piece.start, taps, tap_count, line_bytes, min(piece_w, pitch - x0), 0, next, &image);
  }
}
