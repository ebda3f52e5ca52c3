// Lays descriptors out for nearest.c: words[tile][word][descriptor in the tile], so that a load takes one
// word of several descriptors. A word is one float, or DOT_WIDTH bytes. What lies past the end is zero.
// For bytes, `norms` gets the terms that turn a dot product into a squared distance.
// A team packs one tile of set TILE_Y. `sets` gives each one's start, size and first tile; a lone set needs none.
KERNEL(pack_descriptors)(GLOBAL const VALUE *restrict descriptors, GLOBAL int *restrict words,
                         GLOBAL int *restrict norms, GLOBAL const int *restrict sets, int count, int length,
                         int word_count, int is_second) {
  if (sets) {
    sets += 3 * (i64)TILE_Y;
    descriptors += (i64)sets[0] * length, count = sets[1];
    words += (i64)sets[2] * word_count * TILE, norms += (i64)sets[2] * TILE;
  }
  if (TILE_X * TILE >= count) return;
  FOR_TEAM(i, TILE) {
    const int index = TILE_X * TILE + i, present = index < count ? length : 0;
    GLOBAL const VALUE *values = descriptors + (i64)index * length;
    GLOBAL int *packed = words + (i64)TILE_X * word_count * TILE + i;
    int norm = 0;
    for (int w = 0; w < word_count; w++) {
#if IS_FLOAT
      packed[w * TILE] = w < present ? float_bits(values[w]) : 0;
#else
      u32 word = 0;
      UNROLLED(k, DOT_WIDTH) {
        const int value = w * DOT_WIDTH + k < present ? values[w * DOT_WIDTH + k] : 0;
        word |= (u32)(u8)(is_second ? value - DOT_BIAS : value) << (32 / DOT_WIDTH * k);
        norm += value * (is_second ? value : value - 2 * DOT_BIAS);  // the first's norm makes up for the bias
      }
      packed[w * TILE] = (int)word;
#endif
    }
    norms[index] = norm;
  }
}
