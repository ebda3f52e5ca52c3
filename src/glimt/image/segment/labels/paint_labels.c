// The last step of labelling on a GPU: writes every pixel's label. A team takes one tile of frame TILE_Z.
// A lane first looks up the labels of one word's runs. It then writes a column of pixels, so that
// neighbouring lanes write neighbouring pixels.
#include "image/segment/labels/runs.h"

#define PITCH (TILE_WORDS + 1)  // puts a word's labels in different banks

KERNEL(paint_labels)(GLOBAL const WORD *restrict bits, GLOBAL const int *restrict parents, GLOBAL int *restrict dst,
                     int width, int height, int columns) {
  SHARED Word tile[TILE_WORDS];
  SHARED int labels[RUNS * PITCH];
  const int words = columns * height, left = TILE_X * TILE_COLUMNS, top = TILE_Y * TILE_ROWS;
  bits += (i64)TILE_Z * words, parents += (i64)TILE_Z * words * RUNS;

  FOR_TEAM_UP_TO(i, TILE_WORDS, TILE_WORDS) {
    const int column = left + i % TILE_COLUMNS, y = top + i / TILE_COLUMNS, index = y * columns + column;
    const Word word = column < columns && y < height ? bits[index] : 0;
    const int runs = count_runs(word);
    tile[i] = word;
    // Four at a time, so that their loads overlap. A run is at most two steps from its root.
    for (int first = 0; first < runs; first += 4) {
      int marks[4];
      UNROLLED(k, 4) marks[k] = first + k < runs ? parents[(first + k) * words + index] : -1;
      UNROLLED(step, 2) UNROLLED(k, 4) if (marks[k] >= 0) marks[k] = parents[entry_of(marks[k], words)];
      UNROLLED(k, 4) labels[(first + k) * PITCH + i] = ~marks[k];
    }
  }
  team_sync();

  const int rows = min(TILE_ROWS, height - top);
  FOR_TEAM_UP_TO(x, min(TILE_COLUMNS * WORD_BITS, width - left * WORD_BITS), TILE_COLUMNS * WORD_BITS) {
    GLOBAL int *out = dst + ((i64)TILE_Z * height + top) * width + left * WORD_BITS + x;
    const int bit = x % WORD_BITS;
    _Pragma("unroll 8") for (int row = 0; row < rows; row++) {
      const int i = row * TILE_COLUMNS + x / WORD_BITS;
      const Word word = tile[i];
      *advance(out, row, width * 4) = word >> bit & 1 ? labels[max(rank_at(word, bit), 0) * PITCH + i] : 0;
    }
  }
}
