// Erodes or dilates by a rectangle with a constant border, on a GPU. A frame has at least 2 rows of 8 bytes.
// A team makes tile_w bytes of LENGTH rows of frame TILE_Z:
//
//   1. Each lane slides the window down one word of columns, straight from the image.
//   2. It transposes its minima into the tile, where a word holds one column of a band of PER_WORD rows. So a step
//      along a row is a step of whole words, whatever the size of a key.
//   3. Each lane slides the window along one channel of one band, and puts the minima back.
//   4. Each lane transposes one word of columns back, and stores it.
//
// With SIDE_BY_SIDE, a tile holds the whole rows of several narrow frames, `period` bytes apart, with border between
// them. They are every `frames_apart`th from TILE_Z on. Both are multiples of 4, so all have one alignment.
// RUN_Y and RUN_X are windows.h's RUN for the two directions.
#include "image/morphology/windows.h"

#define PER_WORD (32 / BITS)
#define BANDS (LENGTH / PER_WORD)
// With this padding, and an odd number of results a lane, a warp's lanes read different banks in step 3.
#define BAND_WORDS (TEAM * PER_WORD + 32 / BANDS)
#define ALONG (LENGTH - 1)

typedef struct __attribute__((aligned(4 * PER_WORD))) { int at[PER_WORD]; } Square;  // of keys, a word a line

FUNC Square transposed(Square square) {
  Square turned = square;
#if BITS == 16
  turned.at[0] = pick_bytes(square.at[0], square.at[1], 0x5410);
  turned.at[1] = pick_bytes(square.at[0], square.at[1], 0x7632);
#elif BITS == 8
  UNROLLED(odd, 2) {
    const int upper = pick_bytes(square.at[0], square.at[1], odd ? 0x7351 : 0x6240);
    const int lower = pick_bytes(square.at[2], square.at[3], odd ? 0x7351 : 0x6240);
    turned.at[odd] = pick_bytes(upper, lower, 0x5410);
    turned.at[odd + 2] = pick_bytes(upper, lower, 0x7632);
  }
#endif
  return turned;
}

FUNC IN_SHARED Square *square_at(IN_SHARED int *tile, int band, int word) {
  return (IN_SHARED Square *)(tile + band * BAND_WORDS) + word;
}

// Joins the array's last row, from `keys` on, to the windows that hold it. `first` is that row's place in the first.
FUNC void join_last_row(int *minima, GLOBAL const UNIT *keys, int remaining, int first, int taps, int flip) {
  u32 pixels = 0;
  UNROLLED(k, PER_WORD) if (k * SIZE < remaining) pixels |= (u32)keys[k] << k * BITS;
  const int pack = keys_of(pixels, flip);
  UNROLLED(i, LENGTH) {
    if (first - i < taps) minima[i] = first - i <= 0 ? pack : pack_of(least_with(least_from(pack), minima[i]));
  }
}

// Step 4 where the rows start at whole words.
FUNC void store_aligned(GLOBAL u8 *dst, IN_SHARED int *tile, int pitch, int rows, int flip) {
  dst += 4 * LANE;
  UNROLLED(band, BANDS) {
    const Square square = transposed(*square_at(tile, band, LANE));
    UNROLLED(k, PER_WORD) if (band * PER_WORD + k < rows)
      *(GLOBAL int *)advance(dst, band * PER_WORD + k, pitch) = pixels_of(square.at[k], flip);
  }
}

// Step 4 elsewhere: the whole words among a row's `bytes`.
FUNC void store_shifted(GLOBAL u8 *dst, IN_SHARED int *tile, int pitch, int rows, int bytes, int flip) {
  int skipped[4];  // bytes before a row's first whole word, which repeat every four rows
  UNROLLED(y, 4) skipped[y] = -((int)(u64)dst + y * pitch) & 3;
  if (4 * LANE < bytes) UNROLLED(band, BANDS) {
    const Square left = transposed(*square_at(tile, band, LANE)), right = transposed(*square_at(tile, band, LANE + 1));
    UNROLLED(k, PER_WORD) {
      const int y = band * PER_WORD + k, x = 4 * LANE + skipped[y % 4];
      const int pack = bytes_from(left.at[k], right.at[k], skipped[y % 4]);
      if (y < rows && x + 4 <= bytes) *(GLOBAL int *)advance(dst + x, y, pitch) = pixels_of(pack, flip);
    }
  }
}

// The keys before or after the whole words of row y.
FUNC void store_end(GLOBAL u8 *dst, IN_SHARED const int *tile, int pitch, int y, int bytes, bool is_tail, int flip) {
  GLOBAL u8 *row = advance(dst, y, pitch);
  const int head = min(-(int)(u64)row & 3, bytes), count = is_tail ? (bytes - head) & 3 : head, x = is_tail ? bytes - count : 0;
  UNROLLED(k, PER_WORD - 1) if (k * SIZE < count) {
    const u32 column = pixels_of(tile[y / PER_WORD * BAND_WORDS + x / SIZE + k], flip);
    ((GLOBAL UNIT *)(row + x))[k] = (UNIT)(column >> y % PER_WORD * BITS);
  }
}

KERNEL(rectangle)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int pitch, int height, int frames, int tile_w,
                  int period, int frames_apart, int taps_x, int taps_y, int anchor_x, int anchor_y, int outside, int flip) {
  SHARED int tile[BANDS * BAND_WORDS + LENGTH * CHANNELS];  // step 3 reads past the end, for results that are not used
  SHARED int offsets[LENGTH + MOST_TAPS];
  const int x0 = TILE_X * tile_w, y0 = TILE_Y * LENGTH, top = y0 - anchor_y, bottom = top + LENGTH + taps_y - 1;
  const int last_slot = SIDE_BY_SIDE ? (u32)(frames - 1 - TILE_Z) / frames_apart : 0;
  const int frame_bytes = min(tile_w, pitch - x0), bytes = last_slot * period + frame_bytes;
  const i64 slot_bytes = (i64)frames_apart * height * pitch;
#define SLOT_OF(x) (SIDE_BY_SIDE ? min((int)((u32)max(x, 0) / period), last_slot) : 0)
  src += (i64)TILE_Z * height * pitch;
  const bool is_aligned = BITS == 32 || (((int)(u64)src | pitch) & 3) == 0;
  // Unaligned words could reach past the array's end, so its last row is left out at first.
  const bool spares_last_row = !is_aligned && TILE_Z + last_slot * frames_apart == frames - 1 && bottom >= height;
  const int last_row = height - 1 - spares_last_row, first_row = max(min(top, last_row), 0);
  GLOBAL const u8 *start = advance(src, first_row, pitch);
  const int shift = (int)(u64)start & 3;
  // In place of the border a window takes the nearest row, which it holds anyway. The constant comes later.
  ROLLED FOR_TEAM(t, bottom - top) offsets[t] = (max(min(top + t, last_row), 0) - first_row) * pitch + shift;
  team_sync();

  const int left = x0 - anchor_x * CHANNELS * SIZE, place = (left & ~3) + 4 * LANE;
  const int slot = SLOT_OF(place), x = place - slot * period;
  src += slot * slot_bytes, start += slot * slot_bytes;
  Line line = {offsets, (GLOBAL const int *)(start - shift + x), flip};
  int minima[LENGTH];
  if (place < left + bytes + (taps_x - 1) * CHANNELS * SIZE) {
    if (x >= 0 && x < pitch) {
      if (is_aligned) window_minima(minima, line, ALIGNED, RUN_Y, taps_y);
      else window_minima(minima, line, SHIFTED, RUN_Y, taps_y);
      if (spares_last_row)
        join_last_row(minima, (GLOBAL const UNIT *)advance(src + x, height - 1, pitch), pitch - x, height - 1 - top, taps_y, flip);
      if (outside != NOTHING && (top < 0 || bottom > height)) UNROLLED(i, LENGTH) {
        if (top + i < 0 || top + i + taps_y > height) minima[i] = pack_of(least_with(least_from(outside), minima[i]));
      }
      UNROLLED(band, BANDS) {
        Square square;
        UNROLLED(k, PER_WORD) square.at[k] = minima[band * PER_WORD + k];
        *square_at(tile, band, LANE) = transposed(square);
      }
    }
    if (x < 0 || x + 4 > pitch) UNROLLED(k, PER_WORD) {
      if (x < 0 || x + k * SIZE >= pitch) UNROLLED(band, BANDS) square_at(tile, band, LANE)->at[k] = outside;
    }
  }
  team_sync();

  const int chain = LANE / BANDS, first = chain / CHANNELS * ALONG * CHANNELS + chain % CHANNELS;
  const bool has_results = first * SIZE < bytes;
  IN_SHARED int *mine = tile + LANE % BANDS * BAND_WORDS + first;
  line.words = mine + (left & 3) / SIZE;
  if (has_results) window_minima(minima, line, IN_TILE, RUN_X, taps_x);
  team_sync();  // the minima replace what other lanes were reading

  if (has_results) UNROLLED(i, ALONG) mine[i * CHANNELS] = minima[i];
  team_sync();

  dst += ((i64)TILE_Z * height + y0) * pitch + x0;
  const int rows = min(LENGTH, height - y0), own_slot = SLOT_OF(4 * LANE), end = own_slot * period + frame_bytes;
  GLOBAL u8 *out = dst + own_slot * (slot_bytes - period);  // where the tile would start, if it all lay in this lane's frame
  if (BITS < 32 && ((int)(u64)dst | pitch) & 3) {
    store_shifted(out, tile, pitch, rows, end, flip);
    ROLLED FOR_TEAM(i, (last_slot + 1) * 2 * LENGTH) {
      const int y = i / 2 % LENGTH, s = i / (2 * LENGTH);
      if (y < rows) store_end(dst + s * slot_bytes, tile + s * period / SIZE, pitch, y, frame_bytes, i % 2, flip);
    }
  } else if (4 * LANE < end) {
    store_aligned(out, tile, pitch, rows, flip);
  }
}
