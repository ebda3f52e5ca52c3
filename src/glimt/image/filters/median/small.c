// The median of TAPS_Y x TAPS_X pixels, both odd, by sorting networks that neighbouring windows share (Adams 2021).
// Frames of interleaved CHANNELS follow one another. A team makes TILE_H rows of TILE_W bytes of frame TILE_Z.
//
// A lane walks down RUN rows of one pack, two rows a step, storing after every STEPS.
// Each row's TAPS_X keys are sorted once, and each pair of rows is merged once. A step's two windows share all rows
// but one, which are merged into a core; then each window's median is picked from the core and its own last row.
#define HALF (TAPS_Y / 2)
#define REACH (TAPS_X / 2 * CHANNELS * BITS / 8)
#define ROWS (TILE_H + TAPS_Y - 1)
#include "image/filters/median/networks.h"
#include "image/filters/median/tile.h"

// A GPU takes a word's even bytes in one phase and its odd bytes in another, as the high bytes of halves.
#define PHASES (BITS == 8 && VECTOR == 1 ? 2 : 1)
#define PAIR (2 * TAPS_X)

typedef struct {
  Ints pairs[HALF][PAIR];        // the core's rows, from the top
  Ints tops[HALF + 1][TAPS_X];   // the row above the core, then the lower row of each pair
  Ints bottom[TAPS_X];           // the row below the core
} Walk;

FUNC void sort_row(Ints *keys, IN_SHARED const int *centre, int phase) {
  UNROLLED(t, TAPS_X) {
    // In grey, the two phases share all keys but one. With that one last, they share most of the sort too.
    const int tap = phase ? t : (t + 1) % TAPS_X;
    const int byte = MARGIN - REACH + tap * CHANNELS * KEY_BYTES + phase + 1 - PHASES;
    IN_SHARED const int *words = centre - MARGIN / 4 + byte / 4;
    keys[t] = byte % 4 ? pack_at(words, byte % 4) : load_ints(words);
  }
  sort(keys, TAPS_X);
}

// Takes in the next two rows.
FUNC void step_down(Walk *walk, IN_SHARED const int *upper, int phase) {
  UNROLLED(p, HALF - 1) UNROLLED(t, PAIR) walk->pairs[p][t] = walk->pairs[p + 1][t];
  UNROLLED(p, HALF) UNROLLED(t, TAPS_X) walk->tops[p][t] = walk->tops[p + 1][t];
  sort_row(walk->tops[HALF], upper, phase);
  Ints *pair = walk->pairs[HALF - 1];
  UNROLLED(t, TAPS_X) pair[t] = walk->bottom[t], pair[TAPS_X + t] = walk->tops[HALF][t];
  merge(pair, TAPS_X, TAPS_X);
  sort_row(walk->bottom, upper + SPAN / 4, phase);
}

FUNC void find_medians(Ints *medians, const Walk *walk) {
  Ints core[HALF * PAIR];
  UNROLLED(p, HALF) UNROLLED(t, PAIR) core[p * PAIR + t] = walk->pairs[p][t];
  if (HALF > 1) merge(core, PAIR, PAIR);
  if (HALF > 3) merge(core + 2 * PAIR, PAIR, PAIR);
  if (HALF > 2) merge(core, 2 * PAIR, (HALF - 2) * PAIR);
  medians[0] = key_of_rank(core, walk->tops[0], TAPS_X, TAPS_Y * TAPS_X / 2);
  medians[1] = key_of_rank(core, walk->bottom, TAPS_X, TAPS_Y * TAPS_X / 2);
}

// The next two rows of results.
FUNC void make_two(Ints *packs, Walk *walks, IN_SHARED const int *upper) {
  Ints medians[PHASES][2];
  UNROLLED(phase, PHASES) {
    step_down(&walks[phase], upper, phase);
    find_medians(medians[phase], &walks[phase]);
  }
#if PHASES == 2
  UNROLLED(k, 2) packs[k] = pixels_of((int)pick_bytes(medians[0][k], medians[1][k], 0x7351), FLIP);
#else
  UNROLLED(k, 2) packs[k] = BITS == 32 ? reordered(medians[0][k]) : pixels_of(medians[0][k], FLIP);
#endif
}

FUNC void store_bytes(GLOBAL u8 *out, Ints pack, int count) {
#if VECTOR == 1
  UNROLLED(k, PACK) if (k < count) out[k] = (u8)(pack >> 8 * k);
#else
  __builtin_memcpy(out, &pack, min(count, PACK));
#endif
}

KERNEL(small_median)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int mode, int outside) {
  SHARED int tile[ROWS * SPAN / 4];
  SHARED int rows[ROWS];
  const int pitch = width * CHANNELS * KEY_BYTES, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, pitch - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  FOR_TEAM_UP_TO(t, ROWS, ROWS) rows[t] = border_index(y0 + t - HALF, height, mode);
  team_sync();
  fill_tile(tile, src, rows, x0, tile_w, width, mode, outside, FLIP);

  const bool is_aligned = VECTOR > 1 || ((u64)dst | pitch) % 4 == 0;
  ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) ROLLED FOR_X_UP_TO(i, (tile_w + PACK - 1) / PACK, TILE_W / PACK) {
    IN_SHARED const int *column = tile + (j * RUN * SPAN + MARGIN + i * PACK) / 4;
    GLOBAL u8 *out = advance(dst + x0 + i * PACK, y0 + j * RUN, pitch);
    const int rows_left = min(RUN, tile_h - j * RUN), bytes_left = tile_w - i * PACK;
    Walk walks[PHASES] = {0};
    UNROLLED(step, HALF) UNROLLED(phase, PHASES) step_down(&walks[phase], column + 2 * step * SPAN / 4, phase);
    ROLLED for (int r = 0; r < rows_left; r += 2 * STEPS) {
      Ints packs[2 * STEPS];
      UNROLLED(step, STEPS) make_two(packs + 2 * step, walks, column + (r + 2 * step + 2 * HALF) * SPAN / 4);
      if (is_aligned && bytes_left >= PACK && r + 2 * STEPS <= rows_left) {
        UNROLLED(k, 2 * STEPS) store_ints((GLOBAL int *)advance(out, r + k, pitch), packs[k]);
      } else {
        UNROLLED(k, 2 * STEPS) if (r + k < rows_left) store_bytes(advance(out, r + k, pitch), packs[k], bytes_left);
      }
    }
  }
}
