// Copies the first `count` features from a block with room for `capacity` to a block of their own.
// A block holds one field after another: 32 words of descriptor a feature, 2 of position, then fields of 1.
// A team copies TILE words; TILE_Y counts through a feature's words.
KERNEL(repack_features)(GLOBAL const u32 *restrict src, GLOBAL u32 *restrict dst, int count, int capacity) {
  const i64 word = TILE_Y, field_start = word < 32 ? 0 : word < 34 ? 32 : word;
  src += field_start * capacity + (word - field_start) * count + TILE_X * TILE;
  dst += word * count + TILE_X * TILE;
  FOR_X(i, min(TILE, count - TILE_X * TILE)) dst[i] = src[i];
}
