// Makes interleaved channels from planes. A team takes TILE pixels of plane TILE_Y.
KERNEL(interleave)(GLOBAL const UNIT *restrict src, GLOBAL UNIT *restrict dst, i64 pixels, int channels) {
  const i64 first = (i64)TILE_X * TILE;
  src += TILE_Y * pixels + first;
  dst += (TILE_Y / channels * pixels + first) * channels + TILE_Y % channels;
  FOR_TEAM(i, (int)min(pixels - first, (i64)TILE)) dst[(i64)i * channels] = src[i];
}
