// Starts a frame: clears the counters, and turns a grey image into floats from 0 to 255. With DOUBLE it
// is enlarged bilinearly, pixel centres aligned and edges clamped. Enlarged bytes are whole sixteenths, so with
// a gain of 16 they fit an OUT of u16 exactly, which is half as much to write and read.
// A float outside -white..2 * white, or NaN, is read as 0 and leaves `stamp` in status[BAD_FRAME].
// A team reads TILE_W x TILE_H pixels of frame TILE_Z; a lane walks down one column.
#include "features/sift/sift.h"

FUNC float intensity(PIXEL value, float gain, float white) {
  return IS_FLOAT && !(value >= -white && value <= 2.0f * white) ? 0.0f : value * gain;
}

FUNC float blend(float near, float far) { return fma(0.75f, near, 0.25f * far); }

KERNEL(base_image)(GLOBAL const PIXEL *restrict src, GLOBAL OUT *restrict dst, GLOBAL int *restrict status,
                   int width, int height, int src_pitch, int pitch, float gain, float white, int stamp) {
  src += (i64)TILE_Z * height * src_pitch, dst += (i64)TILE_Z * (height << DOUBLE) * pitch, status += TILE_Z * COUNTERS;
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  if (x0 == 0 && y0 == 0 && LANE == 0) status[CANDIDATES] = status[POINTS] = status[FEATURES] = 0;

  bool is_bad = 0;
  FOR_X_UP_TO(i, min(TILE_W, width - x0), TILE_W) {
    const int x = x0 + i;
    float left[TILE_H + 2], right[TILE_H + 2];  // the two halves of each pixel, from one row above
    UNROLLED(t, TILE_H + 2) {
      GLOBAL const PIXEL *pixel = advance(src + x, max(0, min(y0 + t - 1, height - 1)), src_pitch * (int)sizeof(PIXEL));
      const float centre = intensity(*pixel, gain, white);
      if (IS_FLOAT) is_bad |= centre == 0.0f && *pixel != 0.0f;
      left[t] = DOUBLE ? blend(centre, intensity(pixel[x > 0 ? -1 : 0], gain, white)) : centre;
      right[t] = DOUBLE ? blend(centre, intensity(pixel[x + 1 < width], gain, white)) : centre;
    }
    UNROLLED(t, TILE_H) if (y0 + t < height) {
#if DOUBLE
      UNROLLED(lower, 2) {
        GLOBAL OUT *out = advance(dst + 2 * x, 2 * (y0 + t) + lower, (int)sizeof(OUT) * pitch);
        const float first = blend(left[t + 1], left[t + 2 * lower]), second = blend(right[t + 1], right[t + 2 * lower]);
        if (sizeof(OUT) == 2) *(GLOBAL u32 *)out = (u32)(int)second << 16 | (u32)(int)first;
        else *(GLOBAL u64 *)out = (u64)(u32)float_bits(second) << 32 | (u32)float_bits(first);
      }
#else
      *advance(dst + x, y0 + t, 4 * pitch) = left[t + 1];
#endif
    }
  }
  if (is_bad) global_exchange(status + BAD_FRAME, stamp);
}
