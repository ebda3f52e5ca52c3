// Correlates with TAPS_Y x TAPS_X weights on a GPU. Each sum is one chain of fma, through the weights row by row.
// Frames of interleaved CHANNELS follow one another.
//
// A lane makes ACROSS adjacent values in each of `strip` rows. It walks down, reads each row once, and adds it to
// the TAPS_Y rows of sums that are under way. Lanes are numbered along rows, then strips, then frames, so
// narrow frames leave none idle. TILE_Y counts groups of `frames` frames.
#include "primitives/pixels/border.h"
#include "image/filters/correlation/words.h"

#define HALO ((TAPS_X - 1) * CHANNELS)
#define WINDOW (ACROSS + HALO)

KERNEL(correlate_strips)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, Table weights, int width, int height,
                         int frames, int all_frames, int strip, int anchor_x, int anchor_y, int mode, float cval) {
  SHARED int columns[HALO + WINDOW];  // where the HALO values before a row come from, then those after it
  const int pitch = width * CHANNELS;
  ROLLED FOR_TEAM(i, HALO + WINDOW) columns[i] = border_element(i < HALO ? i - HALO : pitch + i - HALO, width, CHANNELS, mode);
  team_sync();

  const u32 lanes_across = (pitch + ACROSS - 1) / ACROSS, strips = (height + strip - 1) / strip;
  const u32 lane = (u32)TILE_X * TEAM + LANE, my_strip = lane / lanes_across;
  const i64 frame = (i64)TILE_Y * frames + my_strip / strips;
  if (my_strip / strips >= frames || frame >= all_frames) return;
  const int x = lane % lanes_across * ACROSS, y0 = my_strip % strips * strip;
  const int left = x - anchor_x * CHANNELS;  // of the window
  const int before = -left, after = left + WINDOW - pitch;  // how many of its values lie outside the row
  const i64 frame_size = (i64)height * pitch;
  src += frame * frame_size;
  dst += frame * frame_size + x;

  // Past a row's ends, words hold other rows' pixels, which are replaced below. Past the array's, they cannot be read.
  const bool may_overrun = frame * frame_size + left >= 3 && (all_frames - 1 - frame) * frame_size + pitch - left >= WINDOW + 7;
  int words[WORDS_FOR(WINDOW)];
  int row = border_index(y0 - anchor_y, height, mode);
  GLOBAL const IN *line = advance(src, max(row, 0), pitch * IN_BYTES);
  load_words(words, line, left, WINDOW, pitch, may_overrun);

  float sums[TAPS_Y][ACROSS];  // sums[r] has been through rows 0 to r of the weights
  UNROLLED(r, TAPS_Y) UNROLLED(v, ACROSS) sums[r][v] = 0;
  const int steps = strip + TAPS_Y - 1;
  ROLLED for (int t = 0; t < steps; t++) {
    float window[WINDOW];
    unpack_words(window, words, line, left, WINDOW);
    // In groups of four, so that a lane at an edge skips most of its window.
#define MEND(i, column) window[i] = USES_CVAL ? cval : (float)*advance(line, columns[column], IN_BYTES)
    if (before > 0) UNROLLED(group, (HALO + 3) / 4) {
      if (4 * group >= before) break;
      UNROLLED(k, 4) if (4 * group + k < before) MEND(4 * group + k, HALO - before + 4 * group + k);
    }
    if (after > 0) UNROLLED(group, (WINDOW + 3) / 4) {
      if (4 * group >= after) break;
      UNROLLED(k, min(4, WINDOW - 4 * group)) if (4 * group + k < after) MEND(WINDOW - 1 - 4 * group - k, HALO + after - 1 - 4 * group - k);
    }
    if (USES_CVAL && row < 0) UNROLLED(i, WINDOW) window[i] = cval;

    // The next row is on its way while this one is summed.
    row = border_index(y0 + t + 1 - anchor_y, height, mode);
    line = advance(src, max(row, 0), pitch * IN_BYTES);
    load_words(words, line, left, WINDOW, pitch, may_overrun);

    UNROLLED(from_last, TAPS_Y) {
      const int r = TAPS_Y - 1 - from_last;
      if ((u32)(t - r) >= strip) continue;  // that sum would belong to another strip
      UNROLLED(v, ACROSS) sums[r][v] = r ? sums[max(r - 1, 0)][v] : 0;
      UNROLLED(k, TAPS_X) UNROLLED(v, ACROSS) sums[r][v] = fma(weights.at[r * TAPS_X + k], window[v + k * CHANNELS], sums[r][v]);
      if (r == TAPS_Y - 1 && y0 + t - r < height) store_words(advance(dst, y0 + t - r, pitch * OUT_BYTES), sums[r], pitch - x);
    }
  }
}
