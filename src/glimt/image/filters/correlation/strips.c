// The sums of small.c from bytes to bytes, in registers. Rows are whole groups of ACROSS bytes, and the anchor's
// column is the middle one.
//
// A lane makes one group in each of `strip` rows. It walks down, reads each row once, and adds it to the TAPS_Y rows
// of sums that are under way. Lanes are numbered along rows, then strips, then frames, so narrow frames leave none
// idle. TILE_Y counts batches of `frames` frames.
#include "primitives/pixels/border.h"
#include "primitives/pixels/store.h"

#define BEFORE (TAPS_X / 2 * CHANNELS)  // how many bytes a group's windows read to its left; at most ACROSS
#define AFTER ((TAPS_X - 1) * CHANNELS - BEFORE)
#define WINDOW (BEFORE + ACROSS + AFTER)
#define MARGIN (BEFORE <= 4 ? 4 : BEFORE <= 8 ? 8 : 16)  // what one load reads on each side of the group
#define WORDS ((MARGIN + ACROSS + MARGIN) / 4)
#define IS_PAST_ROW(i) ((i) < BEFORE ? is_first : (i) >= BEFORE + ACROSS && is_last)  // of the window's value i

// `count` is 4, 8 or 16, and `bytes` is aligned to it.
FUNC void load_aligned(u32 *words, GLOBAL const u8 *bytes, int count) {
  if (count == 16) {
    const uint4 four = *(GLOBAL const uint4 *)bytes;
    words[0] = four.x, words[1] = four.y, words[2] = four.z, words[3] = four.w;
  } else if (count == 8) {
    const uint2 two = *(GLOBAL const uint2 *)bytes;
    words[0] = two.x, words[1] = two.y;
  } else {
    words[0] = *(GLOBAL const u32 *)bytes;
  }
}

FUNC void load_row(u32 *words, GLOBAL const u8 *group, int to_before, int to_after) {
  load_aligned(words, group + to_before, MARGIN);
  load_aligned(words + MARGIN / 4, group, ACROSS);
  load_aligned(words + (MARGIN + ACROSS) / 4, group + to_after, MARGIN);
}

FUNC void put_byte(u32 *words, int place, u32 byte) {
  const int shift = place % 4 * 4;
  words[place / 4] = pick_bytes(words[place / 4], byte, (0x3210 & ~(15 << shift)) | 4 << shift);
}

FUNC void store_group(GLOBAL u8 *out, const float *sums, bool is_aligned) {
  u32 words[ACROSS / 4];
  UNROLLED(w, ACROSS / 4) words[w] = four_bytes(sums + 4 * w);
  uint4 four;
  four.x = words[0], four.y = words[1], four.z = words[2], four.w = words[3];
  if (is_aligned) *(GLOBAL uint4 *)out = four;
  else UNROLLED(i, ACROSS) out[i] = words[i / 4] >> i % 4 * 8;
}

// Byte k becomes the last digits of 2^23. A GPU subtracts at twice the rate at which it converts.
FUNC float byte_value(u32 word, int k) { return bits_float(pick_bytes(word, float_bits(0x1p23f), 0x7440 + k)) - 0x1p23f; }

// Moves sums[r - 1] on to sums[r], through row r of the weights.
FUNC void add_row(float (*sums)[ACROSS], int r, const float *window, const float *weights) {
  UNROLLED(v, ACROSS) sums[r][v] = r ? sums[max(r - 1, 0)][v] : 0;
  UNROLLED(k, TAPS_X) UNROLLED(v, ACROSS) sums[r][v] = fma(weights[r * TAPS_X + k], window[v + k * CHANNELS], sums[r][v]);
}

KERNEL(correlate_strips)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, Table weights, int width, int height,
                         int frames, int all_frames, int strip, int anchor_y, int mode, float cval) {
  SHARED int columns[BEFORE + AFTER];  // where the bytes before a row come from, then those after it
  const int pitch = width * CHANNELS;
  FOR_TEAM_UP_TO(i, BEFORE + AFTER, 2 * ACROSS) columns[i] = border_element(i - BEFORE + (i < BEFORE ? 0 : pitch), width, CHANNELS, mode);
  team_sync();

  const u32 groups = pitch / ACROSS, strips = (height + strip - 1) / strip;
  const u32 lane = (u32)TILE_X * TEAM + LANE, my_strip = lane / groups;
  const i64 frame = (i64)TILE_Y * frames + my_strip / strips;
  if (my_strip / strips >= frames || frame >= all_frames) return;
  const int x = lane % groups * ACROSS, y0 = my_strip % strips * strip;
  const bool is_first = x == 0, is_last = x + ACROSS == pitch;
  // Few arrays are not aligned. Their loads are rounded down, and then replaced like the bytes past a row's ends.
  const int skew = (u64)src % ACROSS;
  const bool is_aligned = ((u64)src | (u64)dst) % ACROSS == 0;
  const int to_before = is_first ? 0 : -MARGIN, to_after = is_last ? 0 : ACROSS;
  src += frame * height * pitch + x - skew;
  dst += frame * height * pitch + x;

  u32 words[WORDS];
  int row = border_index(y0 - anchor_y, height, mode);
  GLOBAL const u8 *line = advance(src, max(row, 0), pitch);
  load_row(words, line, to_before, to_after);

  float sums[TAPS_Y][ACROSS];  // sums[r] has been through rows 0 to r of the weights
  UNROLLED(r, TAPS_Y) UNROLLED(v, ACROSS) sums[r][v] = 0;
  ROLLED for (int t = 0; t < strip + TAPS_Y - 1; t++) {
    const bool is_outside = USES_CVAL && row < 0;
    row = y0 - anchor_y + t + 1;
    if (is_first | is_last | !is_aligned | ((u32)row >= height)) {  // all that is rare shares one branch
      GLOBAL const u8 *start = line + skew - x;
      if (is_first && !USES_CVAL) UNROLLED(i, BEFORE) put_byte(words, MARGIN - BEFORE + i, *advance(start, columns[i], 1));
      if (is_last && !USES_CVAL) UNROLLED(i, AFTER) put_byte(words, MARGIN + ACROSS + i, *advance(start, columns[BEFORE + i], 1));
      if (!is_aligned) UNROLLED(i, WINDOW) if (!IS_PAST_ROW(i)) put_byte(words, MARGIN - BEFORE + i, line[skew - BEFORE + i]);
      row = border_index(row, height, mode);
    }
    float window[WINDOW];
    UNROLLED(i, WINDOW) {
      const int place = MARGIN - BEFORE + i;
      window[i] = USES_CVAL && (is_outside | IS_PAST_ROW(i)) ? cval : byte_value(words[place / 4], place % 4);
    }
    // The next row is on its way while this one is summed.
    line = advance(src, USES_CVAL ? max(row, 0) : row, pitch);
    load_row(words, line, to_before, to_after);

    const int y = y0 + t - (TAPS_Y - 1);
    if (t >= TAPS_Y - 1 && y < height) {
      add_row(sums, TAPS_Y - 1, window, weights.at);
      store_group(advance(dst, y, pitch), sums[TAPS_Y - 1], is_aligned);
    }
    if (t >= TAPS_Y - 2 && t < strip) {  // most rows need none of the tests below
      UNROLLED(i, TAPS_Y - 1) add_row(sums, TAPS_Y - 2 - i, window, weights.at);
      continue;
    }
    UNROLLED(i, TAPS_Y - 1) {
      const int r = TAPS_Y - 2 - i;
      if ((u32)(t - r) < strip) add_row(sums, r, window, weights.at);  // other sums belong to other strips
    }
  }
}
