// search_rows.c for frames of any size, by the lower envelope of parabolas (Meijster et al. 2000), in 64 bits.
// A lane sweeps one row to and fro. A team takes TILE rows of frame TILE_Y.
//
// The envelope is a stack of columns, in `stacks`, which has an int for each pixel. The first x at which
// each is the best waits in the row's own result: the way back writes no pixel whose entry it still needs.
#include "image/segment/distance/bands.h"
#include "image/segment/distance/square_root.h"

typedef struct { GLOBAL const u16 *falses; GLOBAL const int *above, *below; int row; } Columns;

FUNC i64 distance_along(Columns columns, int c) {
  const Ints falses = splat_int(columns.falses[c]);
  return element(column_distances(falses, splat_int(columns.above[c]), splat_int(columns.below[c]), columns.row), 0);
}

// A column, with the square of its distance, and the first x for which it is the best.
typedef struct { i64 column, square, start; } Parabola;

FUNC Parabola entry(Columns columns, GLOBAL const int *stack, GLOBAL const int *starts, int depth) {
  const i64 g = distance_along(columns, stack[depth]);
  const Parabola found = {stack[depth], g * g, starts[depth]};
  return found;
}

FUNC i64 height_at(Parabola parabola, i64 x) { return (x - parabola.column) * (x - parabola.column) + parabola.square; }

KERNEL(sweep_rows)(GLOBAL const u16 *restrict falses, GLOBAL const int *restrict gaps, GLOBAL int *restrict stacks,
                   GLOBAL int *restrict dst_bits, int width, int height, int pitch) {
  const i64 size = (i64)bands_in(height) * pitch;
  FOR_TEAM(i, min(TILE, height - TILE_X * TILE)) {
    const int y = TILE_X * TILE + i;
    const i64 band = (i64)(y / BAND) * pitch, first = ((i64)TILE_Y * height + y) * width;
    GLOBAL const int *above = gaps + 2 * TILE_Y * size + band;
    const Columns columns = {falses + TILE_Y * size + band, above, above + size, y % BAND};
    GLOBAL int *stack = stacks + first, *row = dst_bits + first;

    int depth = -1;
    Parabola top = {0, 0, 0};
    for (int c = 0; c < width; c++) {
      const i64 g = distance_along(columns, c);
      if (g == FAR) continue;
      Parabola next = {c, g * g, 0};
      while (depth >= 0 && height_at(next, top.start) < height_at(top, top.start)) {
        if (--depth >= 0) top = entry(columns, stack, row, depth);
      }
      if (depth >= 0) next.start = (height_at(next, 0) - height_at(top, 0)) / (2 * (c - top.column)) + 1;
      if (next.start >= width) continue;
      top = next, depth++;
      stack[depth] = c, row[depth] = (int)next.start;
    }

    const bool has_false = depth >= 0;
    for (int x = width - 1; x >= 0; x--) {
      row[x] = float_bits(has_false ? rounded_root(height_at(top, x)) : INFINITE);
      if (x == top.start && --depth >= 0) top = entry(columns, stack, row, depth);
    }
  }
}
