// Value i of result row y is value columns[i] of source row rows[y], or `fill` where either is -1. `fill` has a
// value for each channel of each of `planes` frames in turn. From `run_start` to `run_end` the columns count up
// by one, and are loaded as vectors. A team makes TILE_W x TILE_H values of frame TILE_Z.
#include "primitives/pixels/store.h"

KERNEL(pick)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, GLOBAL const int *restrict rows,
             GLOBAL const int *restrict columns, GLOBAL const float *restrict fill, int src_pitch, int src_height,
             int pitch, int height, int channels, int planes, int run_start, int run_end) {
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H, tile_w = min(TILE_W, pitch - x0);
  src += (i64)TILE_Z * src_height * src_pitch;
  dst += (i64)TILE_Z * height * pitch;
  fill += TILE_Z % planes * channels;
  FOR_Y(j, min(TILE_H, height - y0)) FOR_X(i, (tile_w + 4 * VECTOR - 1) / (4 * VECTOR)) {
    const int x = x0 + i * 4 * VECTOR, y = y0 + j, count = min(4 * VECTOR, pitch - x);
    GLOBAL const IN *row = src + (i64)max(rows[y], 0) * src_pitch;
    Floats values[4];
    if (rows[y] >= 0 && x >= run_start && x + 4 * VECTOR <= run_end) {
      UNROLLED(v, 4) values[v] = load_floats(row + columns[x] + v * VECTOR);
    } else if (count == 4 * VECTOR && (rows[y] | columns[x] | columns[x + count - 1]) >= 0) {  // -1 is only at the ends
      IN picked[4 * VECTOR];
      UNROLLED(k, 4 * VECTOR) picked[k] = row[columns[x + k]];
      UNROLLED(v, 4) values[v] = load_floats(picked + v * VECTOR);
    } else {
      float picked[4 * VECTOR];
      for (int k = 0; k < 4 * VECTOR; k++) {
        const int column = columns[min(x + k, pitch - 1)];
        picked[k] = (rows[y] | column) < 0 ? fill[(x + k) % channels] : (float)row[column];
      }
      UNROLLED(v, 4) values[v] = load_floats(picked + v * VECTOR);
    }
    store_four(dst + (i64)y * pitch + x, values, count);
  }
}
