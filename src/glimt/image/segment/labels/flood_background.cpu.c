// fill_holes on the CPU: floods the background from the frame's edge, a word at a time. That visits only
// what it reaches, where labelling would visit every run. A team takes frame TILE_X.
//
// `memory` has three arrays for each frame, of (height + 2) x (columns + 1) + 1 words. The spare ones stay 0,
// so that every word has eight neighbours. `queues` has one such array, of ints.
#include "image/segment/labels/sources.h"

// A word is in the queue, which is a ring, just while it has `arrived` bits. So the ring never overflows.
typedef struct { Word *dry, *arrived; int *queue; int size, first, end; } Flood;

FUNC void arrive(Flood *flood, int index, Word bits) {
  bits &= flood->dry[index];
  if (!bits) return;
  if (!flood->arrived[index]) {
    flood->queue[flood->end++] = index;
    if (flood->end == flood->size) flood->end = 0;
  }
  flood->arrived[index] |= bits;
}

// The runs of `word` that hold a seed: upwards by a carry, and downwards by doubling steps.
FUNC Word runs_holding(Word word, Word seeds) {
  Word found = (((word + seeds) ^ word) & word) | seeds;
  for (int step = 1; step < WORD_BITS; step *= 2) {
    found |= word & found >> step;
    word &= word >> step;
  }
  return found;
}

KERNEL(flood_background)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, GLOBAL u64 *restrict memory,
                         GLOBAL int *restrict queues, int width, int height, int columns, int connectivity) {
  const int pitch = columns + 1, size = (height + 2) * pitch + 1;
  const i64 pixels = (i64)width * height;
  Word *trues = memory + (i64)TILE_X * 3 * size;
  Flood flood = {trues + size, trues + 2 * (i64)size, queues + (i64)TILE_X * size, size, 0, 0};
  src += TILE_X * pixels, dst += TILE_X * pixels;
  for (int i = 0; i < size; i++) flood.dry[i] = flood.arrived[i] = 0;

#define FOR_WORDS for (int y = 0; y < height; y++) for (int column = 0, index = (y + 1) * pitch + 1; column < columns; column++, index++)
  FOR_WORDS {
    const int count = min(width - column * WORD_BITS, WORD_BITS);
    trues[index] = pack_word(src, pixels, (i64)y * width + column * WORD_BITS, count);
    flood.dry[index] = trues[index] ^ low_bits(count);
    arrive(&flood, index, edge_of_frame(column, y, width, height));
  }

  while (flood.first != flood.end) {
    const int index = flood.queue[flood.first++];
    if (flood.first == size) flood.first = 0;
    const Word wet = runs_holding(flood.dry[index], flood.arrived[index]);
    flood.dry[index] ^= wet, flood.arrived[index] = 0;
    const int reach = connectivity == 8;
    for (int row = -reach; row <= reach; row++) {
      arrive(&flood, index + row * pitch - 1, wet << LAST_BIT);
      arrive(&flood, index + row * pitch + 1, wet >> LAST_BIT);
    }
    arrive(&flood, index - pitch, wet | wet << reach | wet >> reach);
    arrive(&flood, index + pitch, wet | wet << reach | wet >> reach);
  }

  FOR_WORDS {
    const int x = column * WORD_BITS;
    unpack_word(dst + (i64)y * width + x, trues[index] | flood.dry[index], min(width - x, WORD_BITS));
  }
}
