// Luma (ITU-R BT.601): 0.299 R + 0.587 G + 0.114 B for frames of `pixels` pixels.
// Integers are rounded exactly, halves to even. With fewer than three CHANNELS, the first is the grey.
// With BGR, blue comes first.
// A team makes TILE pixels of frame TILE_Y.
KERNEL(to_gray)(GLOBAL const PIXEL *restrict src, GLOBAL PIXEL *restrict dst, i64 pixels) {
  const i64 first = (i64)TILE_X * TILE, next_channel = PLANAR ? pixels : 1;
  src += TILE_Y * pixels * CHANNELS + first * (PLANAR ? 1 : CHANNELS);
  dst += TILE_Y * pixels + first;
  FOR_X(i, (int)min(pixels - first, (i64)TILE)) {
    GLOBAL const PIXEL *pixel = src + i * (PLANAR ? 1 : CHANNELS);
#if CHANNELS < 3
    dst[i] = *pixel;
#else
    const PIXEL red = pixel[2 * BGR * next_channel], green = pixel[next_channel], blue = pixel[2 * !BGR * next_channel];
#if IS_FLOAT
    dst[i] = fma(0.114f, blue, fma(0.587f, green, 0.299f * red));
#else
    // The even offset keeps int16 sums positive, so that division rounds down.
    const u32 thousandths = 299 * red + 587 * green + 114 * blue + 32768000 + 500;
    const u32 rounded_up = thousandths / 1000;
    dst[i] = (int)(thousandths == rounded_up * 1000 ? rounded_up & ~1u : rounded_up) - 32768;
#endif
#endif
  }
}
