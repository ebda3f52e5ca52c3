// Loading keys into a tile whose rows are PITCH bytes apart. A row of -1 lies in a constant border.
#include "primitives/pixels/border.h"
#include "image/morphology/least.h"

typedef struct { GLOBAL const u8 *bytes; int width, channels, pitch, mode, outside, flip, holds_keys; } Image;

FUNC Ints keys_in(Image image, Ints pack) {
  return BITS == 32 && image.holds_keys ? pack : keys_of(pack, image.holds_keys ? 0 : image.flip);
}

// A pack that does not lie wholly inside its row, key by key.
FUNC Ints load_at_edge(Image image, int row, int x) {
  if (row < 0 || (image.mode == CONSTANT && (x + PACK <= 0 || x >= image.pitch))) return splat_int(image.outside);
  GLOBAL const UNIT *pixels = (GLOBAL const UNIT *)advance(image.bytes, row, image.pitch);
  int words[VECTOR], beyond[VECTOR];
  for (int w = 0; w < VECTOR; w++) {
    u32 word = 0, mask = 0;
    ROLLED for (int k = 0; k < 4 / SIZE; k++) {
      const int column = border_element((x + 4 * w) / SIZE + k, image.width, image.channels, image.mode);
      if (column < 0) mask |= (u32)(UNIT)~0u << k * BITS;
      else word |= (u32)pixels[column] << k * BITS;
    }
    words[w] = (int)word, beyond[w] = (int)mask;
  }
  return (keys_in(image, load_ints(words)) & ~load_ints(beyond)) | (image.outside & load_ints(beyond));
}

// One pack from each of BATCH rows, with all the loads in flight together.
FUNC void load_inside(IN_SHARED int *tile, Image image, IN_SHARED const int *rows, int x, bool is_aligned) {
  Ints packs[BATCH];
  UNROLLED(t, BATCH) {
    GLOBAL const u8 *at = advance(image.bytes + x, max(rows[t], 0), image.pitch);
    const int shift = is_aligned ? 0 : (int)(u64)at & 3;
    GLOBAL const int *words = (GLOBAL const int *)(at - shift);
    packs[t] = is_aligned ? load_ints(words) : pack_at(words, shift);
  }
  UNROLLED(t, BATCH) store_ints(tile + t * (PITCH / 4), rows[t] < 0 ? splat_int(image.outside) : keys_in(image, packs[t]));
}
