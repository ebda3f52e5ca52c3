// R'G'B' to Y'CbCr (ITU-R BT.601, BT.709 and BT.2020), with chroma subsampling.
//
// Images to YUV frames. The three channels of a pixel lie PIXEL_STEP apart from the next pixel's; where
// that is 1, they are planes `channel_stride` samples apart. Floats are clipped to 0..1, NaN to 0.
//
// Each of Y, A and B (the two chroma samples, as stored) is an affine function of red, green and blue,
// rounded once and moved up `shift` bits. Halved chroma comes from each block's first pixel; with
// AVERAGE, from the block's sum; or, with HALO too, from a weighted mean that takes in the column and
// row before. The frame is as in yuv_to_rgb.c; with LUMA_STEP 2, `luma` is the start of the packed
// rows, in which luma comes LUMA_FIRST or second.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z, and a lane SPAN pixels of two rows at a time.
#define SPAN (RUN * VECTOR)
#define PAIRS (RUN / 2)
#define STRIP_LENGTH ((SPAN + 2 * HALO) * PIXEL_STEP)
#define WIDE_STEP (2 * PIXEL_STEP)
#define RESULT_BYTE 0
#include "image/color/loading.h"
#include "image/color/storing.h"

#define STRIPS_A_ROW (PIXEL_STEP == 1 ? 3 : 1)
#define ROW_BEFORE (HALO && HALF_Y)

// Places in the table: three weights and an offset for each output; three weights for each axis.
enum { LUMA = 0, FIRST = 4, SECOND = 8, ACROSS = 12, DOWN = 15, HIGHEST = 18 };

typedef struct { Floats at[3]; } Colors;

// The even or the odd pixels of VECTOR pairs.
FUNC Colors colors(const Strip *row, int pair, int odd) {
  Colors found;
  UNROLLED(c, 3) {
    const Floats v = PIXEL_STEP == 1 ? samples(&row[c], pair, 2, odd, 0) : samples(row, pair, 2 * PIXEL_STEP, odd * PIXEL_STEP + c, 0);
    found.at[c] = IN_IS_FLOAT ? min(v > 0 ? v : splat(0), splat(1)) : v;
  }
  return found;
}

FUNC Colors blend(Colors before, Colors even, Colors odd, const float *weights) {
  UNROLLED(c, 3) {
    if (HALO) even.at[c] = fma(splat(weights[0]), before.at[c], fma(splat(weights[2]), odd.at[c], even.at[c] * weights[1]));
    else if (AVERAGE) even.at[c] += odd.at[c];
  }
  return even;
}

FUNC Ints encoded(Colors colors, const float *k, int output, int shift) {
  Floats level = colors.at[2 * BGR] * k[output];
  level = fma(colors.at[2 - 2 * BGR], splat(k[output + 2]), fma(colors.at[1], splat(k[output + 1]), level));
  // Full-range chroma can round to one above the highest sample.
  const Ints rounded = float_bits(level + (ROUNDER + k[output + 3]));
  const Ints limited = STORES_SATURATE || output == LUMA ? rounded : min(rounded, splat_int(float_bits(ROUNDER + k[HIGHEST])));
  return OUT_BYTES == 1 ? limited : (limited & 0xffff) << shift;
}

#define ROW(plane, y) advance((GLOBAL OUT *)((GLOBAL u8 *)plane + TILE_Z * stride), y, plane##_pitch)

KERNEL(rgb_to_yuv)(GLOBAL const IN *restrict src, GLOBAL OUT *luma, GLOBAL OUT *first, GLOBAL OUT *second,
                   i64 src_stride, i64 channel_stride, i64 stride, int luma_pitch, int first_pitch,
                   int second_pitch, int width, int height, int shift, Table table) {
  const float *k = table.at;
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, width - x0), tile_h = min(TILE_H, height - y0);
  src += TILE_Z * src_stride;

  SHARED_LOOP(j, LANE_Y, TEAM_Y, (tile_h + 1) / 2, TILE_H / 2) FOR_X_UP_TO(i, (tile_w + SPAN - 1) / SPAN, TILE_W / SPAN)
  SPLIT_BY(is_interior, i > 0 && (i + 1) * SPAN + 16 <= tile_w && 2 * j + 1 < tile_h) {
    const int x = x0 + i * SPAN, y = y0 + 2 * j, pairs_left = (width - x + 1) / 2;
    const bool starts_inside = x > 0 || (!HALO && y > 0);
    const bool ends_inside = x + SPAN + 4 <= width || (x + SPAN == width && y + 2 < height);
    const bool inside = is_interior || (starts_inside && ends_inside);

    STRIPS(strips, (2 + ROW_BEFORE) * STRIPS_A_ROW);
    UNROLLED(is_inside, 2) if (inside == is_inside) UNROLLED(r, 2 + ROW_BEFORE) UNROLLED(c, STRIPS_A_ROW) {
      const int row = r == 2 ? max(y - 1, 0) : min(y + r, height - 1);
      GLOBAL const IN *start = advance(src + c * channel_stride, row, width * PIXEL_STEP * IN_BYTES);
      fetch(&strips[r * STRIPS_A_ROW + c], start, x - 2 * HALO, SPAN + 2 * HALO, width, PIXEL_STEP, 3 / STRIPS_A_ROW, 1, is_inside);
    }

    // For two rows: the luma, and A and B, of each pair's even and odd pixel. Halved chroma has no odd.
    Ints lumas[2][PAIRS][2], chromas[2][2][PAIRS][2];
    UNROLLED(v, PAIRS) {
      Colors means[3];
      UNROLLED(r, 2 + ROW_BEFORE) {
        const Strip *row = &strips[r * STRIPS_A_ROW];
        const Colors even = colors(row, v * VECTOR + HALO, 0), odd = colors(row, v * VECTOR + HALO, 1);
        means[r] = HALF_X ? blend(colors(row, v * VECTOR, 1), even, odd, k + ACROSS) : even;
        if (r == 2) continue;
        lumas[r][v][0] = encoded(even, k, LUMA, shift), lumas[r][v][1] = encoded(odd, k, LUMA, shift);
        if (!HALF_X) UNROLLED(c, 2) chromas[r][c][v][1] = encoded(odd, k, FIRST + 4 * c, shift);
      }
      if (HALF_Y) means[0] = blend(means[2 * ROW_BEFORE], means[0], means[1], k + DOWN);
      UNROLLED(r, 2 - HALF_Y) UNROLLED(c, 2) chromas[r][c][v][0] = encoded(means[r], k, FIRST + 4 * c, shift);
    }

    UNROLLED(r, 2) if (is_interior || y + r < height) {
      Ints values[4 * PAIRS];
#if LUMA_STEP == 2
      UNROLLED(v, PAIRS) UNROLLED(c, 2) {
        values[4 * v + 2 * c + !LUMA_FIRST] = lumas[r][v][c];
        values[4 * v + 2 * c + LUMA_FIRST] = chromas[r][c][v][0];
      }
      store_values(ROW(luma, y + r) + 2 * x, values, PAIRS, 4, 4 * pairs_left, is_interior);
#else
      UNROLLED(v, PAIRS) UNROLLED(odd, 2) values[2 * v + odd] = lumas[r][v][odd];
      store_values(ROW(luma, y + r) + x, values, PAIRS, 2, width - x, is_interior);
      if (!CHROMA_STEP || (HALF_Y && r)) continue;
      const int row = (y + r) >> HALF_Y, each = (2 - HALF_X) * CHROMA_STEP;  // samples for a pair, in one plane
      UNROLLED(plane, CHROMA_STEP == 1 ? 2 : 1) {
        UNROLLED(v, PAIRS) UNROLLED(s, each)
          values[v * each + s] = CHROMA_STEP == 1 ? chromas[r][plane][v][s] : chromas[r][s % 2][v][s / 2];
        GLOBAL OUT *out = (plane ? ROW(second, row) : ROW(first, row)) + x / 2 * each;
        store_values(out, values, PAIRS, each, (HALF_X ? pairs_left : width - x) * CHROMA_STEP, is_interior);
      }
#endif
    }
  }
}
