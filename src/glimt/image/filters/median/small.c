// The median of TAPS_Y x TAPS_X pixels, both odd, by sorting networks that neighbouring windows share (Adams 2021).
// Frames of interleaved CHANNELS follow one another. A team makes TILE_H rows of TILE_W bytes of frame TILE_Z.
//
// A lane walks down RUN rows of one pack, two rows a step, storing after every STEPS.
// Each row's TAPS_X keys are sorted once, and each pair of rows is merged once. A step's two windows share all rows
// but one, which are merged into a core; then each window's median is picked from the core and its own last row.
// With STAGES, a GPU's results go through team memory.
#define HALF (TAPS_Y / 2)
#define REACH (TAPS_X / 2 * CHANNELS * BITS / 8)
#define ROWS (TILE_H + TAPS_Y - 1)
#include "image/filters/median/networks.h"
#include "image/filters/median/tile.h"

// A GPU takes a word's even bytes in one phase and its odd bytes in another, as the high bytes of halves.
#define PHASES (BITS == 8 && VECTOR == 1 ? 2 : 1)
#define PAIR (2 * TAPS_X)
#define BY_THREES (VECTOR == 1 && TAPS_X == 3 && TAPS_Y == 3)

typedef struct {
  Ints pairs[HALF][PAIR];        // the core's rows, from the top
  Ints tops[HALF + 1][TAPS_X];   // the row above the core, then the lower row of each pair
  Ints bottom[TAPS_X];           // the row below the core
} Walk;

FUNC void sort_row(Ints *keys, IN_SHARED const int *centre, int phase) {
  UNROLLED(t, TAPS_X) {
    // In grey, the two phases share all keys but one. With that one last, they share most of the sort too.
    const int tap = TAPS_X == 3 || phase ? t : (t + 1) % TAPS_X;
    const int byte = MARGIN - REACH + tap * CHANNELS * SIZE + phase + 1 - PHASES;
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
  if (!BY_THREES) merge(pair, TAPS_X, TAPS_X);
  sort_row(walk->bottom, upper + SPAN / 4, phase);
}

#if BY_THREES
// Of three sorted rows, the median is that of their greatest low, their middle middle and their least high.
FUNC void find_medians(int *medians, const Walk *walk) {
  const int *a = walk->pairs[0], *b = a + 3;
  UNROLLED(k, 2) {
    const int *c = k ? walk->bottom : walk->tops[0];
    const int low = greatest_of_three(c[0], a[0], b[0]), high = least_of_three(c[2], a[2], b[2]);
    medians[k] = middle_of_three(low, middle_of_three(c[1], a[1], b[1]), high);
  }
}
#else
FUNC void find_medians(Ints *medians, const Walk *walk) {
  Ints core[HALF * PAIR];
  UNROLLED(p, HALF) UNROLLED(t, PAIR) core[p * PAIR + t] = walk->pairs[p][t];
  if (HALF > 1) merge(core, PAIR, PAIR);
  if (HALF > 3) merge(core + 2 * PAIR, PAIR, PAIR);
  if (HALF > 2) merge(core, 2 * PAIR, (HALF - 2) * PAIR);
  medians[0] = key_of_rank(core, walk->tops[0], TAPS_X, TAPS_Y * TAPS_X / 2);
  medians[1] = key_of_rank(core, walk->bottom, TAPS_X, TAPS_Y * TAPS_X / 2);
}
#endif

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

#if STAGES
// One phase of a lane's run, as single bytes. Two of the largest networks would not fit in registers together.
FUNC void stage_phase(IN_SHARED u8 *out, IN_SHARED const int *column, int rows, int phase) {
  Walk walk = {0};
  UNROLLED(step, HALF) step_down(&walk, column + 2 * step * SPAN / 4, phase);
  ROLLED for (int r = 0; r < rows; r += 2) {
    int medians[2];
    step_down(&walk, column + (r + 2 * HALF) * SPAN / 4, phase);
    find_medians(medians, &walk);
    UNROLLED(k, 2) out[(r + k) * TILE_W + phase] = medians[k] >> 8, out[(r + k) * TILE_W + phase + 2] = medians[k] >> 24;
  }
}

// Copies a tile's results out in aligned words, whatever the rows' alignment. Single bytes would write each line 4 times.
FUNC void store_staged(GLOBAL u8 *dst, IN_SHARED const int *staged, int pitch, int tile_w, int tile_h) {
  _Pragma("unroll 4") FOR_Y(j, tile_h) {
    GLOBAL u8 *row = advance(dst, j, pitch);
    const int head = (int)(-(u64)row % 4), x = head + 4 * LANE_X;
    IN_SHARED const int *words = staged + j * TILE_W / 4 + LANE_X;
    if (x + 4 <= tile_w) *(GLOBAL int *)(row + x) = bytes_from(words[0], words[head > 0], head);
  }
  FOR_TEAM(k, 8 * tile_h) {  // up to three bytes at each end of a row
    GLOBAL u8 *row = advance(dst, k / 8, pitch);
    const int head = min(tile_w, (int)(-(u64)row % 4)), tail = head + (tile_w - head) / 4 * 4;
    const int x = k % 8 < 4 ? k % 8 : tail + k % 4;
    if (x < (k % 8 < 4 ? head : tile_w)) row[x] = ((IN_SHARED const u8 *)staged)[k / 8 * TILE_W + x];
  }
}
#endif

KERNEL(small_median)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int mode, int outside) {
  SHARED int tile[ROWS * SPAN / 4];
  SHARED int rows[ROWS], staged[STAGES ? TILE_H * TILE_W / 4 : 1];
  const int pitch = width * CHANNELS * SIZE, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, pitch - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  FOR_TEAM_UP_TO(t, ROWS, ROWS) rows[t] = border_index(y0 + t - HALF, height, mode);
  team_sync();
  const bool may_overrun = y0 > HALF && y0 + TILE_H + HALF < height && pitch >= CHUNK + 4;
  fill_tile(tile, src, rows, x0, tile_w, width, mode, outside, FLIP, may_overrun);

  const bool is_aligned = VECTOR > 1 || ((u64)dst | pitch) % 4 == 0;
  ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) ROLLED FOR_X_UP_TO(i, (tile_w + PACK - 1) / PACK, TILE_W / PACK) {
    IN_SHARED const int *column = tile + (j * RUN * SPAN + MARGIN + i * PACK) / 4;
    GLOBAL u8 *out = advance(dst + x0 + i * PACK, y0 + j * RUN, pitch);
    const int rows_left = min(RUN, tile_h - j * RUN), bytes_left = tile_w - i * PACK;
#if STAGES && PHASES == 2 && (TAPS_X > 7 || TAPS_Y > 7)
    UNROLLED(phase, 2) stage_phase((IN_SHARED u8 *)staged + j * RUN * TILE_W + i * PACK, column, rows_left, phase);
#else
    Walk walks[PHASES] = {0};
    UNROLLED(step, HALF) UNROLLED(phase, PHASES) step_down(&walks[phase], column + 2 * step * SPAN / 4, phase);
    ROLLED for (int r = 0; r < rows_left; r += 2 * STEPS) {
      Ints packs[2 * STEPS];
#if VECTOR > 1  // the next tile's pixels, and the results further along, arrive while this sorts
      __builtin_prefetch(advance(src + x0 + i * PACK, y0 + TILE_H + HALF + r + i % 2, pitch), 0, 2);
      __builtin_prefetch(advance(out + 256, r + i % 2, pitch), 1);
#endif
      UNROLLED(step, STEPS) make_two(packs + 2 * step, walks, column + (r + 2 * step + 2 * HALF) * SPAN / 4);
      if (STAGES) {
        UNROLLED(k, 2 * STEPS) store_ints(staged + (j * RUN + r + k) * TILE_W / 4 + i, packs[k]);
      } else if (is_aligned && bytes_left >= PACK && r + 2 * STEPS <= rows_left) {
        UNROLLED(k, 2 * STEPS) store_ints((GLOBAL int *)advance(out, r + k, pitch), packs[k]);
      } else {
        UNROLLED(k, 2 * STEPS) if (r + k < rows_left) store_bytes(advance(out, r + k, pitch), packs[k], bytes_left);
      }
    }
#endif
  }
#if STAGES
  team_sync();
  store_staged(advance(dst + x0, y0, pitch), staged, pitch, tile_w, tile_h);
#endif
}
