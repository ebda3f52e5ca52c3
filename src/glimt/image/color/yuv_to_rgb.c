// Y'CbCr to R'G'B' (ITU-R BT.601, BT.709 and BT.2020), with chroma upsampling.
//
// YUV frames to CHANNELS channels (1, 3 or 4), interleaved or PLANAR. Each is an affine function of the
// luma Y and the two chroma samples A and B, as stored, worked out IN_INTEGERS or in floats. The table
// holds the standard, the depth, the order of U and V, the order of the channels and the normalisation.
//
// Luma samples lie LUMA_STEP apart and chroma samples CHROMA_STEP; where that exceeds 1, B lies half
// a step after A, and where it is 0 there is no chroma. HALF_X and HALF_Y say which axes of the chroma
// are halved. Starts, frame strides and pitches count bytes, and a pitch is at least a row.
//
// A team makes a TILE_W x TILE_H tile of frame TILE_Z, and a lane SPAN pixels of two rows at a time.
#define LANES (VECTOR > 1 && IN_INTEGERS ? 2 * VECTOR : VECTOR)  // pixels in a vector of Numbers
#define SPAN (RUN * LANES)
#define HALO (BILINEAR && HALF_X)
#define CHROMA_SPAN ((SPAN >> HALF_X) + 2 * HALO)
#define STRIP_LENGTH (SPAN * LUMA_STEP > CHROMA_SPAN * CHROMA_STEP ? SPAN * LUMA_STEP : CHROMA_SPAN * CHROMA_STEP)
#define WIDE_STEP 4
#define RESULT_BYTE (2 * IN_INTEGERS)
#include "image/color/loading.h"
#include "image/color/storing.h"
#if VECTOR == 1
#include "image/color/coalescing.h"
#endif

#define CHROMA_ROWS (!HALF_Y ? 2 : BILINEAR ? 3 : 1)
#define PLANES (PLANAR ? CHANNELS : 1)
#define INTERLEAVED (CHANNELS / PLANES)
#define RUN_WORDS (RUN * INTERLEAVED * OUT_BYTES / 4)

// Places in the table. The last two hold the neighbour's weight at even, then odd, positions.
enum { LUMA = 0, FIRST = 4, SECOND = 8, SCALE = 12, BIAS = 16, LUMA_ZERO = 20, CHROMA_ZERO = 21, ACROSS = 22, DOWN = 24 };

#if IN_INTEGERS
#include "image/color/in_integers.h"
#else
#include "image/color/in_floats.h"
#endif

// `strips` holds A and B for each chroma row.
FUNC Numbers stored_chroma(const Strip *strips, int row, int which, int at, const float *k) {
  return chroma_at(&strips[2 * row + (CHROMA_STEP == 1 ? which : 0)], at, which * CHROMA_STEP / 2, k);
}

// Interpolation is exact: the weights are quarters.
FUNC Numbers chroma_in_row(const Strip *strips, int r, int which, int at, const float *k) {
  const Numbers own = stored_chroma(strips, HALF_Y ? BILINEAR : r, which, at, k);
  return HALF_Y && BILINEAR ? mix_in(own, stored_chroma(strips, 2 * r, which, at, k), k[DOWN + r]) : own;
}

// What chroma adds to channel c at vector v of row r.
FUNC Numbers chroma_term(const Strip *strips, int r, int v, int c, const float *k) {
  const int at = (v >> HALF_X) * LANES + HALO;
  Numbers chroma_terms[2];  // at even and at odd pixels
  UNROLLED(odd, 2) {
    Numbers own[2];
    UNROLLED(which, 2) {
      own[which] = chroma_in_row(strips, r, which, at, k);
      if (HALO) own[which] = mix_in(own[which], chroma_in_row(strips, r, which, at + 2 * odd - 1, k), k[ACROSS + odd]);
    }
    chroma_terms[odd] = chroma_term_of(own[0], own[1], c, k);
  }
  return HALF_X ? zip_numbers(chroma_terms[0], chroma_terms[1], v % 2) : chroma_terms[0];
}

#define ROW(plane, y) advance((GLOBAL const IN *)((GLOBAL const u8 *)plane + plane##_start + TILE_Z * plane##_stride), y, plane##_pitch)

KERNEL(yuv_to_rgb)(GLOBAL const IN *restrict luma, GLOBAL const IN *restrict first, GLOBAL const IN *restrict second,
                   GLOBAL OUT *restrict dst, i64 luma_start, i64 first_start, i64 second_start,
                   i64 luma_stride, i64 first_stride, i64 second_stride,
                   int luma_pitch, int first_pitch, int second_pitch, int width, int height, Table table) {
  const float *k = table.at;
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, width - x0), tile_h = min(TILE_H, height - y0);
  const int chroma_w = (width + HALF_X) >> HALF_X, chroma_h = (height + HALF_Y) >> HALF_Y;
  const int dst_pitch = width * INTERLEAVED * OUT_BYTES;
  const i64 plane_size = (i64)height * width * INTERLEAVED;
  dst += TILE_Z * PLANES * plane_size + x0 * INTERLEAVED;
#if VECTOR == 1
  SHARED u32 staged[TILE_H][PLANES][TILE_W / RUN * RUN_WORDS + 4];
#endif

  SHARED_LOOP(j, LANE_Y, TEAM_Y, (tile_h + 1) >> 1, TILE_H / 2) FOR_X_UP_TO(i, (int)((u32)(tile_w + SPAN - 1) / SPAN), TILE_W / SPAN)
  SPLIT_BY(is_interior, i > 0 && (i + 1) * SPAN + 16 <= tile_w && 2 * j + 1 < tile_h) {
    const int x = x0 + i * SPAN, y = y0 + 2 * j;
    // Away from the top and bottom, a strip may spill into the next row: those pixels are not stored.
    const bool may_spill = !HALO && y >= 2 && y + 4 <= height && width >= SPAN + 16;
    const bool inside = is_interior || may_spill || (x >= 8 && x + SPAN + 16 <= width);

    STRIPS(lumas, 2);
    STRIPS(chromas, 2 * CHROMA_ROWS);
    // Two copies of the loads, so that all of the usual ones are in flight at once.
    UNROLLED(is_inside, 2) if (inside == is_inside) {
      UNROLLED(r, 2) fetch(&lumas[r], ROW(luma, min(y + r, height - 1)), x, SPAN, width, LUMA_STEP, 1, 0, is_inside);
      if (CHROMA_STEP) UNROLLED(r, CHROMA_ROWS) {
        const int row = min(max((y >> HALF_Y) + r - (HALF_Y && BILINEAR), 0), chroma_h - 1), from = (x >> HALF_X) - HALO;
        fetch(&chromas[2 * r], ROW(first, row), from, CHROMA_SPAN, chroma_w, CHROMA_STEP, 1 + (CHROMA_STEP > 1), CHROMA_STEP / 2, is_inside);
        if (CHROMA_STEP == 1) fetch(&chromas[2 * r + 1], ROW(second, row), from, CHROMA_SPAN, chroma_w, 1, 1, 0, is_inside);
      }
    }

    Numbers chroma_terms[2][RUN][CHANNELS];
    UNROLLED(r, 2) UNROLLED(v, RUN) UNROLLED(c, CHANNELS) chroma_terms[r][v][c] = CHROMA_STEP ? chroma_term(chromas, r, v, c, k) : NO_CHROMA_TERM;
    UNROLLED(r, 2) {
      Results values[PLANES][RUN * INTERLEAVED];
      UNROLLED(v, RUN) {
        const Numbers brightness = luma_at(&lumas[r], v * LANES, k);
        UNROLLED(c, CHANNELS) values[c / INTERLEAVED][v * INTERLEAVED + c % INTERLEAVED] = channel(brightness, chroma_terms[r][v][c], c, k);
      }
      UNROLLED(p, PLANES) {
#if VECTOR == 1
        stage(&staged[2 * j + r][p][i * RUN_WORDS], values[p], RUN_WORDS);
#else
        OUT *out = advance(dst + p * plane_size + i * SPAN * INTERLEAVED, y + r, dst_pitch);
        if (is_interior || y + r < height) store_results(out, values[p], RUN, INTERLEAVED, (width - x) * INTERLEAVED, is_interior);
#endif
      }
    }
  }

#if VECTOR == 1
  team_sync();
  UNROLLED(round, TILE_H / TEAM_Y) {
    const int j = LANE_Y * (TILE_H / TEAM_Y) + round;
    if (j < tile_h) UNROLLED(p, PLANES)
      write_staged((GLOBAL u8 *)advance(dst + p * plane_size, y0 + j, dst_pitch), staged[j][p],
                   tile_w * INTERLEAVED * OUT_BYTES, TILE_W * INTERLEAVED * OUT_BYTES);
  }
#endif
}
