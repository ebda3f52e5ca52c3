// What the CPU's kernels share. They work on lines of keys, which stay in the cache.
#include "primitives/pixels/border.h"
#include "image/morphology/least.h"

typedef struct { const u8 *end; int width, height, channels, pitch, mode, outside, flip; } Image;

#define SPAN (GROUP * PACK)
#define pack_from(bytes) load_ints((const int *)(bytes))
#define put_pack(bytes, pack) store_ints((int *)(bytes), pack)

// The first `count` bytes of a pack, or all, or none.
FUNC void put_some(u8 *out, Ints pack, int count) {
  const u8 *bytes = (const u8 *)&pack;
  if (count >= PACK) put_pack(out, pack);
#define PUT_IF_SET(n) if (count & (n)) __builtin_memcpy(out, bytes, n), out += n, bytes += n;
  else if (count > 0) { PUT_IF_SET(PACK / 2) PUT_IF_SET(PACK / 4) PUT_IF_SET(PACK / 8) PUT_IF_SET(PACK / 16) PUT_IF_SET(PACK / 32) PUT_IF_SET(PACK / 64) }
}

static __attribute__((noinline)) Ints pack_before(const u8 *bytes, const u8 *end) {
  if (end - bytes >= PACK) return pack_from(bytes);
  u8 pack[PACK] = {0};
  for (int k = 0; k < end - bytes; k++) pack[k] = bytes[k];
  return pack_from(pack);
}

// Runs TAKE(packs, load) for each `x` up to `bytes`. The last pack goes past them, and unless it `may_overrun`,
// it is checked against the end of the image.
#define CAREFULLY(bytes) pack_before(bytes, image->end)
#define FOR_PACKS_OF_IMAGE(TAKE)                                                  \
  int x = 0;                                                                      \
  for (; x + SPAN <= bytes; x += SPAN) TAKE(GROUP, pack_from)                     \
  for (; x + PACK + (may_overrun ? 1 : PACK) <= bytes; x += 2 * PACK) TAKE(2, pack_from) \
  for (; x + (may_overrun ? 1 : PACK) <= bytes; x += PACK) TAKE(1, pack_from)     \
  if (x < bytes) TAKE(1, CAREFULLY)

// The part of a row that some results depend on: `bytes` from `start`, and so many bytes of border on each side.
typedef struct { int start, bytes, before, after; } Piece;

// For the results from x0 on, whose footprint reaches `left` and `right`. All are in bytes.
FUNC Piece piece_of_row(int x0, int piece_w, int left, int right, int pitch) {
  const int first = x0 - left, last = min(x0 + piece_w, pitch) + right;
  return (Piece){max(first, 0), min(last, pitch) - max(first, 0), max(-first, 0), max(last - pitch, 0)};
}

// Extends a line that holds a piece. It may write up to a pack beyond the border.
FUNC void add_borders(u8 *line, const Piece *piece, const Image *image) {
  if (image->mode == CONSTANT) {
    ROLLED for (int k = 0; k < piece->before; k += PACK) put_pack(line - k - PACK, splat_int(image->outside));
    ROLLED for (int k = 0; k < piece->after; k += PACK) put_pack(line + piece->bytes + k, splat_int(image->outside));
    return;
  }
  UNIT *row = (UNIT *)(line - piece->start);
  const int before = piece->before / SIZE;
  for (int k = 0; k < before + piece->after / SIZE; k++) {
    const int place = k < before ? k - before : image->pitch / SIZE + k - before;
    row[place] = row[border_element(place, image->width, image->channels, image->mode)];
  }
}
