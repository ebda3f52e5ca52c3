// Interpolating an image of type IN, with CHANNELS interleaved channels, at a Place: along each of TAPS rows, then
// down. TAPS is 1 (nearest), 2, 4 or 6, which is twice the filter's number.
#include "image/resample/filters.h"
#include "image/resample/warp/places.h"
#include "primitives/pixels/border.h"

#define BEFORE ((TAPS - 1) / 2)  // taps before the place's own pixel
#define ROW_VALUES (TAPS * CHANNELS)
#define ROW_WORDS ((ROW_VALUES * (int)sizeof(IN) + 7) / 8 * 2)
#define IN_IS_SIGNED ((IN)-1 < 0)

FUNC void find_weights(Floats *weights, Floats past) {
  Floats sum = splat(0);
  UNROLLED(t, TAPS) {
    weights[t] = TAPS == 2 ? past : filter_weight(TAPS / 2, t <= BEFORE ? past + (float)(BEFORE - t) : (float)(t - BEFORE) - past);
    sum += weights[t];
  }
  if (TAPS == 2 * LANCZOS) UNROLLED(t, TAPS) weights[t] *= 1 / sum;  // the others sum to 1 by themselves
}

// It sums differences from the place's own pixel, so a constant stays exactly itself. If `is_wary`, NaN and
// infinity spread only where they have weight. The values are too large by `bias`, which differences cancel.
FUNC Floats interpolate(const Floats *values, int step, const Floats *weights, Floats past, float bias, bool is_wary) {
  const Floats own = values[BEFORE * step];
  Floats sum = bias != 0 ? own - bias : own;
  UNROLLED(t, TAPS) if (t != BEFORE) sum = fma(weights[t], values[t * step] - own, sum);
  return is_wary && TAPS > 1 ? (((past == 0) | !is_finite(own)) ? own : sum) : sum;
}

// Rows of taps are read as whole words, up to 11 bytes too far. So a place `is_inside` if a row follows its last.
// `inner` is the count of such places along x and y, which the host keeps to offsets of 31 bits.
FUNC Truth is_inside(Place place, int inner_width, int inner_height) {
  const Ints x = place.x - BEFORE, y = place.y - BEFORE;
#if VECTOR == 1
  return ((u32)x < (u32)inner_width) & ((u32)y < (u32)inner_height);
#else
  return ((x | y) >= 0) & (x < inner_width) & (y < inner_height);
#endif
}

FUNC Ints offset_of(Place place, int pitch) { return (place.y - BEFORE) * pitch + (place.x - BEFORE) * (CHANNELS * (int)sizeof(IN)); }

// The ROW_VALUES values that start `offsets` bytes into `image`, each plus LOADED_BIAS.
#define UNPACKS (VECTOR == 1 && sizeof(IN) < 4 && ROW_VALUES > 2)
#define LOADED_BIAS (!UNPACKS ? 0.0f : IN_IS_SIGNED ? 0x1p23f + 32768 : 0x1p23f)
#if VECTOR == 1
FUNC void load_row(float *values, GLOBAL const u8 *image, int offset) {
  GLOBAL const u8 *start = image + (u32)offset;
  if (!UNPACKS) {
    UNROLLED(k, ROW_VALUES) values[k] = ((GLOBAL const IN *)start)[k];
    return;
  }
  const u32 skew = (u32)(u64)start & 3;
  GLOBAL const u32 *words = (GLOBAL const u32 *)(start - skew);
  UNROLLED(k, ROW_VALUES) {
    const int at = k * (int)sizeof(IN);
    const u32 word = bytes_from(words[at / 4], words[at / 4 + 1], skew) ^ (IN_IS_SIGNED ? 0x80008000u : 0);
    // Put into the low bytes of 2^23, a value is unpacked and converted by one instruction.
    const u32 which = sizeof(IN) == 1 ? 0x7650 + at % 4 : 0x7610 + 0x11 * (at % 4);
    values[k] = bits_float(pick_bytes(word, 0x4b000000, which));
  }
}
#else
FUNC void load_row(Floats *values, const u8 *image, Ints offsets) {
  typedef u64 Unaligned __attribute__((aligned(1)));
  Ints words[ROW_WORDS];
  UNROLLED(pair, ROW_WORDS / 2) {
    // Plain loads beat the gather instructions. This order leaves each word in its own 128 bits.
    VECTOR_OF(u64, VECTOR / 2) halves[2];
    UNROLLED(i, VECTOR) halves[i / 2 % 2][i / 4 * 2 + i % 2] = *(const Unaligned *)(image + 8 * pair + (u32)offsets[i]);
    UNROLLED(h, 2) halves[h] = opaque(halves[h]);  // or clang loads each word apart
    UNROLLED(w, 2) UNROLLED(i, VECTOR) words[2 * pair + w][i] = __builtin_bit_cast(Ints, halves[i / 2 % 2])[i / 4 * 4 + i % 2 * 2 + w];
  }
  UNROLLED(k, ROW_VALUES) {
    const int bits = 8 * sizeof(IN), shift = k * bits % 32;
    const Ints word = words[k * bits / 32];
    if (bits == 32) values[k] = bits_float(word);
    else values[k] = to_floats(IN_IS_SIGNED ? word << (16 - shift) >> 16 : word >> shift & (u16)(IN)65535u);
  }
}
#endif

FUNC void sample_inside(Floats *pixel, GLOBAL const IN *image, int pitch, Place place) {
  Floats across[TAPS], down[TAPS], rows[TAPS * CHANNELS];
  find_weights(across, place.past_x), find_weights(down, place.past_y);
#if VECTOR > 1
  // A slanted row crosses the image's rows, which the hardware does not foresee.
  __builtin_prefetch((const u8 *)image + offset_of(place, pitch)[0] + (TAPS + 2) * (i64)pitch);
#endif
  UNROLLED(r, TAPS) {
    Floats values[ROW_VALUES];
    load_row(values, (GLOBAL const u8 *)image + (i64)r * pitch, offset_of(place, pitch));
    UNROLLED(c, CHANNELS) rows[r * CHANNELS + c] = interpolate(values + c, CHANNELS, across, place.past_x, LOADED_BIAS, sizeof(IN) == 4);
  }
  UNROLLED(c, CHANNELS) pixel[c] = interpolate(rows + c, CHANNELS, down, place.past_y, 0, sizeof(IN) == 4);
}

// The same bytes for any place, tap by tap. `fill` has a value for each channel.
FUNC void sample_anywhere(Floats *pixel, GLOBAL const IN *image, int width, int height, Place place, int mode, GLOBAL const float *fill) {
  const Truth is_beyond = (place.x < BEFORE + 1 - TAPS) | (place.x >= width + BEFORE) | (place.y < BEFORE + 1 - TAPS) | (place.y >= height + BEFORE);
  const Truth is_blank = mode == CONSTANT ? is_beyond : place.x == NOWHERE;
  UNROLLED(c, CHANNELS) pixel[c] = splat(fill[c]);
  if (!any_of(!is_blank)) return;

  const Ints left = is_blank ? splat_int(0) : place.x - BEFORE, top = is_blank ? splat_int(0) : place.y - BEFORE;
  int columns[TAPS][VECTOR];
  UNROLLED(t, TAPS) for (int i = 0; i < VECTOR; i++) columns[t][i] = border_index(element(left, i) + t, width, mode);
  Floats across[TAPS], down[TAPS], rows[TAPS * CHANNELS];
  find_weights(across, place.past_x), find_weights(down, place.past_y);
  for (int r = 0; r < TAPS; r++) {
    Floats values[ROW_VALUES];
    ROLLED for (int i = 0; i < VECTOR; i++) {
      const int row = border_index(element(top, i) + r, height, mode);
      UNROLLED(k, ROW_VALUES) {
        const int column = columns[k / CHANNELS][i], c = k % CHANNELS;
        ((float *)values)[k * VECTOR + i] = (row | column) < 0 ? fill[c] : (float)image[((i64)row * width + column) * CHANNELS + c];
      }
    }
    UNROLLED(c, CHANNELS) rows[r * CHANNELS + c] = interpolate(values + c, CHANNELS, across, place.past_x, 0, 1);
  }
  UNROLLED(c, CHANNELS) pixel[c] = is_blank ? pixel[c] : interpolate(rows + c, CHANNELS, down, place.past_y, 0, 1);
}
