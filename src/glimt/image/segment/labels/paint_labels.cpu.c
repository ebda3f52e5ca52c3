// paint_labels.c for the CPU. A GROUP of columns has at most as many segments, so one load and one shuffle give the labels
// for both rows of a pair, whatever the pattern. A team takes tile TILE_X of frame TILE_Y.
#include "image/segment/labels/segments.h"

#define GROUP (VECTOR < 8 ? VECTOR : 8)
#define ALL_COLUMNS ((1 << GROUP) - 1)
typedef int Group __attribute__((ext_vector_type(GROUP), aligned(4)));

// By a group's bits: all ones in the columns that are set, and how many after the first are set up to each column.
typedef struct { Group masks[1 << GROUP], ranks[1 << GROUP]; } Tables;

FUNC void paint_word(int *upper, int *lower, Word top, Word bottom, Segments segments, const int *labels, const Tables *tables) {
  labels += segments.first - 1;
  UNROLLED(group, WORD_BITS / GROUP) {
    const int x = group * GROUP, starts = segments.starts >> x & ALL_COLUMNS;
    const Group found = __builtin_shufflevector(*(const Group *)(labels + (starts & 1)), tables->ranks[starts]);
    *(Group *)(lower + x) = found & tables->masks[bottom >> x & ALL_COLUMNS];
    *(Group *)(upper + x) = found & tables->masks[top >> x & ALL_COLUMNS];
    labels += count_bits(starts);
  }
}

KERNEL(paint_labels)(GLOBAL const WORD *restrict bits, GLOBAL const int *restrict memory, GLOBAL int *restrict dst,
                     int width, int height, int columns) {
  SHARED Tables tables;
  tables.masks[0] = tables.ranks[0] = 0;
  UNROLLED(x, GROUP) {
    Group mask, rank;
    UNROLLED(k, GROUP) mask[k] = -(k == x), rank[k] = x && k >= x;
    ROLLED for (int i = 0; i < 1 << x; i++) tables.masks[i + (1 << x)] = tables.masks[i] | mask, tables.ranks[i + (1 << x)] = tables.ranks[i] + rank;
  }

  const Frame frame = frame_of(memory, TILE_Y, height, columns);
  bits += (i64)TILE_Y * height * columns, dst += (i64)TILE_Y * height * width;
  for (int y = TILE_X * TILE_ROWS; y < min((TILE_X + 1) * TILE_ROWS, height); y += 2) {
    const int below = min(y + 1, height - 1);  // an odd last row is painted twice
    for (int column = 0; column < columns; column++) {
      const int x = column * WORD_BITS, count = min(width - x, WORD_BITS);
      int *upper = dst + (i64)y * width + x, *lower = dst + (i64)below * width + x, last[2][WORD_BITS];
      const bool is_whole = count == WORD_BITS;
      paint_word(is_whole ? upper : last[0], is_whole ? lower : last[1], bits[y * columns + column], bits[below * columns + column],
                 frame.words[y / 2 * columns + column], frame.labels, &tables);
      if (!is_whole) for (int i = 0; i < count; i++) upper[i] = last[0][i], lower[i] = last[1][i];
    }
  }
}
