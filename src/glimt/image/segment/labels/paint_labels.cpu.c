// paint_labels.c for the CPU. A word's pixels stay in vector registers, while each run overwrites
// those from its start onwards. A team takes one tile of frame TILE_Z.
#include "image/segment/labels/runs.h"

#define VECTORS (WORD_BITS / VECTOR)

KERNEL(paint_labels)(GLOBAL const WORD *restrict bits, GLOBAL const int *restrict parents, GLOBAL int *restrict dst,
                     int width, int height, int columns) {
  const int words = columns * height;
  bits += (i64)TILE_Z * words, parents += (i64)TILE_Z * words * RUNS;
  for (int y = TILE_Y * TILE_ROWS; y < min((TILE_Y + 1) * TILE_ROWS, height); y++) {
    for (int column = TILE_X * TILE_COLUMNS; column < min((TILE_X + 1) * TILE_COLUMNS, columns); column++) {
      const int index = y * columns + column, count = width - column * WORD_BITS;
      const Word word = bits[index];
      Ints labels[VECTORS] = {0};
      int rank = 0;
      for (Word starts = starts_of(word); starts; starts &= starts - 1) {
        const Ints label = splat_int(label_of(parents, words, index, rank++));
        UNROLLED(v, VECTORS) labels[v] = RAMP + v * VECTOR >= lowest_bit(starts) ? label : labels[v];
      }

      int last[WORD_BITS];
      int *out = dst + ((i64)TILE_Z * height + y) * width + column * WORD_BITS, *target = count < WORD_BITS ? last : out;
      UNROLLED(v, VECTORS) {
        const Ints is_set = splat_int(word >> v * VECTOR) & splat_int(1) << RAMP;
        store_ints(target + v * VECTOR, is_set != 0 ? labels[v] : splat_int(0));
      }
      if (target == last) for (int i = 0; i < count; i++) out[i] = last[i];
    }
  }
}
