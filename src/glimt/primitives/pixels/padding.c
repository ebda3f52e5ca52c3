// Copies frames into larger float32 ones, borders filled in, with the first pixel at (top, left).
// A team fills TILE_W x TILE_H values of frame TILE_Z.
#define USES_CVAL 1
#include "primitives/pixels/window.h"

KERNEL(pad_frames)(GLOBAL const IN *restrict src, GLOBAL float *restrict dst, int width, int height, int channels,
                   int padded_pitch, int padded_height, int top, int left, int mode, int cval_bits) {
  SHARED int rows[TILE_H];
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  src += (i64)TILE_Z * height * width * channels;
  dst += ((i64)TILE_Z * padded_height + y0) * padded_pitch + x0;
  FOR_TEAM(t, TILE_H) rows[t] = border_index(y0 + t - top, height, mode);
  team_sync();
  FOR_X_UP_TO(i, min(TILE_W, padded_pitch - x0) / VECTOR, TILE_W / VECTOR) {
    Floats window[TILE_H];
    load_window(window, TILE_H, src, width * channels, rows, x0 + i * VECTOR - left * channels, width, channels, mode, bits_float(cval_bits));
    UNROLLED(t, TILE_H) if (y0 + t < padded_height) store_floats(advance(dst + i * VECTOR, t, 4 * padded_pitch), window[t]);
  }
}
