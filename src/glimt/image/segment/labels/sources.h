// What the first step of labelling reads. SOURCE is one of these:
enum {
  MASK,        // `src` has a byte a pixel, which is packed into `bits`
  BACKGROUND,  // the same for the pixels that are 0, and those on the frame's edge are seeds
  PACKED,      // `bits` is given, and `src` has the seeds in the same form
};
#include "image/segment/labels/packing.h"

typedef struct { Word word, seeds; } Seeded;

FUNC Word edge_of_frame(int column, int y, int width, int height) {
  if (y == 0 || y == height - 1) return ~(Word)0;
  const int last = width - 1 - column * WORD_BITS;
  return (Word)(column == 0) | (last < WORD_BITS ? (Word)1 << last : 0);
}

// One word of a frame, which is also left in `bits`. Both pointers are to the first frame.
FUNC Seeded read_word(GLOBAL const u8 *src, GLOBAL Word *bits, int frame, int column, int y, int width, int height, int columns) {
  const i64 pixels = (i64)width * height, index = ((i64)frame * height + y) * columns + column;
  const int count = min(width - column * WORD_BITS, WORD_BITS);
  Seeded found = {0, 0};
  if (SOURCE == PACKED) {
    found.word = bits[index], found.seeds = ((GLOBAL const Word *)src)[index];
    return found;
  }
  found.word = pack_word(src + frame * pixels, pixels, (i64)y * width + column * WORD_BITS, count);
  if (SOURCE == BACKGROUND) found.word ^= low_bits(count), found.seeds = edge_of_frame(column, y, width, height);
  bits[index] = found.word;
  return found;
}
