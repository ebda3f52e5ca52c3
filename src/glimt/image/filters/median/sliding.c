// The median of bytes in any rectangle, from a histogram that slides down the image (Huang, Yang and Tang 1979).
// `src` is padded, so that the window of result (y, x) starts at (y, x). Rows of results have `length` values.
// A lane makes `run` rows of one column of frame TILE_Z, and has a histogram of its own.
#define WORDS (256 / PER_WORD)  // of a histogram, with one count to a word or two
#define COUNT_BITS (32 / PER_WORD)

// A lane's words lie in one bank. Atomics, though nothing is shared, since a lane need not wait for them.
FUNC void add_count(IN_SHARED u32 *counts, u32 level, int change) {
  shared_add(counts + level / PER_WORD * TEAM, (u32)change << level % PER_WORD * COUNT_BITS);
}

FUNC int count_of(IN_SHARED const u32 *counts, u32 level) {
  return (int)(counts[level / PER_WORD * TEAM] >> level % PER_WORD * COUNT_BITS & 0xffffffffu >> (32 - COUNT_BITS));
}

// Returns by how much the number of keys under `median` changes.
FUNC int add_row(IN_SHARED u32 *counts, GLOBAL const float *row, int taps, int channels, int median, int change) {
  int under = 0;
  _Pragma("unroll 4") for (int t = 0; t < taps; t++) {
    const int level = float_bits(row[t * channels] + 8388608.0f) & 255;  // quicker than a conversion
    add_count(counts, level, change);
    under += level < median;
  }
  return under * change;
}

KERNEL(sliding_median)(GLOBAL const float *restrict src, GLOBAL u8 *restrict dst, int taps_y, int taps_x, int length,
                       int height, int channels, int padded_pitch, int padded_height, int run) {
  SHARED u32 histograms[WORDS * TEAM];
  const int x = TILE_X * TEAM + LANE, y0 = TILE_Y * run, rank = taps_y * taps_x / 2;
  if (x >= length) return;
  src += (i64)TILE_Z * padded_height * padded_pitch + x;
  dst += (i64)TILE_Z * height * length + x;
  IN_SHARED u32 *counts = histograms + LANE;
  for (int k = 0; k < WORDS; k++) counts[k * TEAM] = 0;

  int median = 0, under = 0;  // `under` keys of the window are less than `median`
  for (int y = y0; y < y0 + taps_y - 1; y++) add_row(counts, src + (i64)y * padded_pitch, taps_x, channels, 0, 1);
  for (int y = y0; y < min(height, y0 + run); y++) {
    under += add_row(counts, src + (i64)(y + taps_y - 1) * padded_pitch, taps_x, channels, median, 1);
    while (under > rank) under -= count_of(counts, --median);
    while (under + count_of(counts, median) <= rank) under += count_of(counts, median++);
    dst[(i64)y * length] = (u8)median;
    under += add_row(counts, src + (i64)y * padded_pitch, taps_x, channels, median, -1);
  }
}
