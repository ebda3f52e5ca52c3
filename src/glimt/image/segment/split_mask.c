// Makes a plane of bytes from each of a mask's interleaved channels: 1 where a value has any of the
// `significant` bits, which are all but a float's sign. A team takes TILE pixels of plane TILE_Y.
KERNEL(split_mask)(GLOBAL const UNIT *restrict src, GLOBAL u8 *restrict dst, i64 pixels, int channels, u64 significant) {
  const i64 first = (i64)TILE_X * TILE;
  const int length = (int)min(pixels - first, (i64)TILE);
  src += (TILE_Y / channels * pixels + first) * channels + TILE_Y % channels;
  dst += TILE_Y * pixels + first;
  if (channels == 1) FOR_TEAM(i, length) dst[i] = (src[i] & (UNIT)significant) != 0;
  else FOR_TEAM(i, length) dst[i] = (src[(i64)i * channels] & (UNIT)significant) != 0;
}
