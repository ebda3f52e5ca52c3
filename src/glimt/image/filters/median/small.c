// The median of TAPS_Y x TAPS_X pixels, both odd, by sorting networks that neighbouring windows share (Adams 2021).
// Frames of interleaved CHANNELS follow one another. A team makes TILE_H rows of TILE_W bytes of frame TILE_Z.
//
// A lane walks down RUN rows of one pack, four rows a step, storing after every STEPS. Each row's TAPS_X keys are sorted,
// and each pair of rows is merged once. The rows that a step's four windows share are merged into a core. The upper two
// windows and the lower two each add a pair to that, and then each median is picked with the window's own last row.
// With STAGES, a GPU's results go through team memory, for rows that start within a word.
#define HALF (TAPS_Y / 2)
#define REACH (TAPS_X / 2 * CHANNELS * BITS / 8)
#define ROWS (TILE_H + TAPS_Y - 1)
#define LANE_WORDS 1
#include "image/filters/median/networks.h"
#include "image/filters/median/tile.h"
#if STAGES
#include "primitives/pixels/lines.h"
#endif

// A GPU sorts bytes as the high bytes of halves: a word's even ones in one phase, and its odd ones in another. Two large
// networks do not fit in registers, so with HALF_PACKS a lane takes only two adjacent bytes.
#define PHASES (BITS == 8 && VECTOR == 1 && !HALF_PACKS ? 2 : 1)
#define LANE_BYTES (HALF_PACKS ? 2 : PACK)
#define PAIR (2 * TAPS_X)
#define AREA (TAPS_Y * TAPS_X)
#define RANK (AREA / 2)
#define RESORTS (AREA > 81)
#define BY_THREES (VECTOR == 1 && TAPS_X == 3 && TAPS_Y == 3)

// The rows of two windows, one under the other.
typedef struct {
  Ints pairs[HALF][PAIR];        // those that both have, from the top
  Ints tops[HALF + 1][TAPS_X];   // the row above the pairs, then the lower row of each
  Ints bottom[TAPS_X];           // the row below the pairs
} Walk;

FUNC void sort_row(Ints *keys, IN_SHARED const int *centre, int phase) {
  UNROLLED(t, TAPS_X) {
    // In grey, the two phases share all keys but one. With that one last, they share most of the sort too.
    const int tap = TAPS_X == 3 || phase ? t : (t + 1) % TAPS_X;
    const int byte = MARGIN - REACH + tap * CHANNELS * SIZE + phase + 1 - PHASES;
    IN_SHARED const int *words = centre - MARGIN / 4 + byte / 4;
#if HALF_PACKS
    keys[t] = pick_bytes(words[0], words[1], 0x1100 + 0x1111 * (byte % 4 + LANE_X % 2 * 2));
#else
    keys[t] = byte % 4 ? pack_at(words, byte % 4) : load_ints(words);
#endif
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

// Takes in the rows before the first step's. A long walk's are not unrolled, so that it compiles sooner.
FUNC void start_walk(Walk *walk, IN_SHARED const int *column, int phase) {
  if (HALF <= 3) UNROLLED(step, HALF) step_down(walk, column + 2 * step * SPAN / 4, phase);
  else ROLLED for (int step = 0; step < HALF; step++) step_down(walk, column + 2 * step * SPAN / 4, phase);
}

#if BY_THREES
// Of three sorted rows, the median is that of their greatest low, their middle middle and their least high.
FUNC void find_four(int *medians, Walk *walk, IN_SHARED const int *upper, int phase) {
  UNROLLED(k, 4) {
    if (k % 2 == 0) step_down(walk, upper + k * SPAN / 4, phase);
    const int *a = walk->pairs[0], *b = a + 3, *c = k % 2 ? walk->bottom : walk->tops[0];
    const int low = greatest_of_three(c[0], a[0], b[0]), high = least_of_three(c[2], a[2], b[2]);
    medians[k] = middle_of_three(low, middle_of_three(c[1], a[1], b[1]), high);
  }
}
#else
// Merges a sorted run into the `seen` sorted keys of a window. Only the ranks that may yet be its median stay right.
FUNC void merge_into(Ints *keys, int seen, const Ints *run, int count) {
  const int unseen = AREA - seen, start = RANK > unseen ? RANK - unseen : 0, end = seen <= RANK ? seen : RANK + 1;
  UNROLLED(t, count) keys[end + t] = run[t];
  if (seen) merge_ranks(keys + start, end - start, count, RANK - unseen + count - start, RANK - start);
}

// Merges in up to two pairs, those from `first` on.
FUNC void add_pairs(Ints *core, const Walk *walk, int first) {
  const int count = first + 1 < HALF ? 2 * PAIR : PAIR;
  Ints run[2 * PAIR];
  UNROLLED(t, count) run[t] = walk->pairs[first + t / PAIR][t % PAIR];
  if (count > PAIR) merge(run, PAIR, PAIR);
  merge_into(core, (first - 1) * PAIR, run, count);
}

// The medians of the walk's two windows, whose pairs are the core's and one more.
FUNC void find_two(Ints *medians, const Ints *core, const Ints *pair, Walk *walk, IN_SHARED const int *top, int phase) {
  Ints keys[HALF * PAIR];
  UNROLLED(t, (HALF - 1) * PAIR) keys[t] = core[t];
  merge_into(keys, (HALF - 1) * PAIR, pair, PAIR);
  if (RESORTS) sort_row(walk->tops[0], top, phase);  // again, since there are too few registers to keep it
  medians[0] = key_of_rank(keys, walk->tops[0], TAPS_X, RANK);
  medians[1] = key_of_rank(keys, walk->bottom, TAPS_X, RANK);
}

FUNC void find_four(Ints *medians, Walk *walk, IN_SHARED const int *upper, int phase) {
  Ints core[HALF * PAIR] = {0};
  step_down(walk, upper, phase);
  if (HALF > 1) add_pairs(core, walk, 1);
  if (HALF > 3) add_pairs(core, walk, 3);
  if (HALF > 5) add_pairs(core, walk, 5);
  find_two(medians, core, walk->pairs[0], walk, upper - 2 * HALF * SPAN / 4, phase);
  step_down(walk, upper + 2 * SPAN / 4, phase);
  find_two(medians + 2, core, walk->pairs[HALF - 1], walk, upper + (2 - 2 * HALF) * SPAN / 4, phase);
}
#endif

// The next four rows of results.
FUNC void make_four(Ints *packs, Walk *walks, IN_SHARED const int *upper) {
  Ints medians[PHASES][4];
  UNROLLED(phase, PHASES) find_four(medians[phase], &walks[phase], upper, phase);
#if PHASES == 2
  UNROLLED(k, 4) packs[k] = pixels_of((int)pick_bytes(medians[0][k], medians[1][k], 0x7351), FLIP);
#elif HALF_PACKS
  UNROLLED(k, 4) packs[k] = pixels_of((int)pick_bytes(medians[0][k], 0, 0x4431), FLIP);
#else
  UNROLLED(k, 4) packs[k] = pixels_of(medians[0][k], FLIP);
#endif
}

FUNC void store_bytes(GLOBAL u8 *out, Ints pack, int count) {
#if VECTOR == 1
  UNROLLED(k, LANE_BYTES) if (k < count) out[k] = (u8)(pack >> 8 * k);
#else
  __builtin_memcpy(out, &pack, min(count, PACK));
#endif
}

KERNEL(small_median)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int width, int height, int frames,
                     int mode, int outside) {
  // In both, the last word's neighbour is read, and not used.
  SHARED int tile[ROWS * SPAN / 4 + 1];
  SHARED int staged[STAGES * TILE_H * TILE_W / 4 + 1];
  SHARED int rows[ROWS];
  const int pitch = width * CHANNELS * SIZE, x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H;
  const int tile_w = min(TILE_W, pitch - x0), tile_h = min(TILE_H, height - y0);
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  FOR_TEAM_UP_TO(t, ROWS, ROWS) rows[t] = border_index(y0 + t - HALF, height, mode);
  team_sync();
  const bool is_inner = y0 >= HALF && y0 + TILE_H + HALF < height;
  const bool may_overrun = is_inner ? pitch >= CHUNK + 4 : (i64)(frames - 1 - TILE_Z) * height * pitch >= CHUNK + 4;
  fill_tile(tile, src, rows, (tile_h + 3) / 4 * 4 + TAPS_Y - 1, x0, tile_w, width, mode, outside, FLIP, may_overrun);

  const bool is_aligned = VECTOR > 1 || (!HALF_PACKS && ((u64)dst | pitch) % 4 == 0);
  ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) ROLLED FOR_X_UP_TO(i, (tile_w + LANE_BYTES - 1) / LANE_BYTES, TILE_W / LANE_BYTES) {
    IN_SHARED const int *column = tile + (j * RUN * SPAN + MARGIN + i * LANE_BYTES) / 4;
    GLOBAL u8 *out = advance(dst + x0 + i * LANE_BYTES, y0 + j * RUN, pitch);
    const int rows_left = min(RUN, tile_h - j * RUN), bytes_left = tile_w - i * LANE_BYTES;
    Walk walks[PHASES] = {0};
    UNROLLED(phase, PHASES) start_walk(&walks[phase], column, phase);
    ROLLED for (int r = 0; r < rows_left; r += 4 * STEPS) {
      Ints packs[4 * STEPS];
#if VECTOR > 1  // the next tile's pixels, and the results further along, arrive while this sorts
      UNROLLED(pair, 2) {
        __builtin_prefetch(advance(src + x0 + i * LANE_BYTES, y0 + TILE_H + HALF + r + 2 * pair + i % 2, pitch), 0, 2);
        __builtin_prefetch(advance(out + 256, r + 2 * pair + i % 2, pitch), 1);
      }
#endif
      UNROLLED(step, STEPS) make_four(packs + 4 * step, walks, column + (r + 4 * step + 2 * HALF) * SPAN / 4);
      if (STAGES) {
        UNROLLED(k, 4 * STEPS) store_ints(staged + (j * RUN + r + k) * TILE_W / 4 + i, packs[k]);
      } else if (is_aligned && bytes_left >= PACK && r + 4 * STEPS <= rows_left) {
        UNROLLED(k, 4 * STEPS) store_ints((GLOBAL int *)advance(out, r + k, pitch), packs[k]);
      } else {
        UNROLLED(k, 4 * STEPS) if (r + k < rows_left) store_bytes(advance(out, r + k, pitch), packs[k], bytes_left);
      }
    }
  }
#if STAGES
  team_sync();  // a lane stores what others made
  const int top = LANE_Y * RUN;
  if (top < tile_h) store_lines(advance(dst + x0, y0 + top, pitch), staged + top * TEAM_X, pitch, min(RUN, tile_h - top), tile_w);
#endif
}
