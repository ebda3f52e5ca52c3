// Turns or mirrors planes of CHANNELS-unit pixels: pixel (x, y) of plane TILE_Z comes from pixel number
// start + x * step_x + y * step_y. A team makes a square tile, whose source rows stay in the cache.
KERNEL(turn)(GLOBAL const UNIT *restrict src, GLOBAL UNIT *restrict dst, i64 start, i64 step_x, i64 step_y,
             int width, int height) {
  const int x0 = TILE_X * TILE, y0 = TILE_Y * TILE;
  const i64 plane = (i64)TILE_Z * width * height;
  FOR_Y(j, min(TILE, height - y0)) FOR_X(i, min(TILE, width - x0)) {
    const i64 from = plane + start + (x0 + i) * step_x + (y0 + j) * step_y, to = plane + (i64)(y0 + j) * width + x0 + i;
    UNROLLED(c, CHANNELS) dst[to * CHANNELS + c] = src[from * CHANNELS + c];
  }
}
