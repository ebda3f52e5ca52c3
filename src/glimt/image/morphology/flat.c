// Erodes or dilates by any flat footprint, by running a short program from programs.py on a tile of keys:
//
//   LOAD, dy, dx, rows             fill the tile from the image, dy rows and dx bytes from the results
//   GROW, packs, n, offsets...     tile[p] = the least of tile[p + offset], for the first `packs`
//   TAKE, packs, n, offsets...     taken[p] = the least of those and itself; needs ACCUMULATES
//   KEEP, packs, 0                 tile[p] = taken[p]
//   LAST, packs, n, offsets...     store the least of those as the results
//
// The tile is ROWS rows of PITCH bytes, treated as one line: offsets are in bytes and never negative, and what
// wraps around a row is never used. A team makes tile_w bytes of tile_h rows of frame TILE_Z, and loads `span` bytes of
// each row. Between the passes of a long rectangle, images hold keys in place of pixels: `reads_keys`, `writes_keys`.
#include "image/morphology/loading.h"

enum { LOAD, GROW, TAKE, KEEP, LAST };
#define ROW_PACKS (PITCH / PACK)
#define STRIDE (GROUP * TEAM)  // packs that the team works on at once; a step may overrun the tile by as many
#define STRIDES ((ROWS * ROW_PACKS + STRIDE - 1) / STRIDE)
#define TILE_WORDS (ROWS * PITCH / 4)
#define SPARE_WORDS (STRIDE * VECTOR > ROWS ? STRIDE * VECTOR : ROWS)

#if defined(__OPENCL_VERSION__) && !NVIDIA_GENERATION  // PoCL 3.1 loads from rows past the count, so none may be junk
#define LISTED_ROWS(count) SPARE_WORDS
#else
#define LISTED_ROWS(count) (((count) + BATCH - 1) / BATCH * BATCH)
#endif

#if VECTOR == 1  // unrolled, so that `taken` stays in registers
#define FOR_TAKEN(s, packs) UNROLLED(s, STRIDES) if (s * STRIDE < packs)
#else
#define FOR_TAKEN(s, packs) for (int s = 0; s * STRIDE < packs; s++)
#endif

FUNC void load_tile(IN_SHARED int *tile, Image image, IN_SHARED const int *rows, int count, int x0, int packs) {
  const bool is_aligned = VECTOR > 1 || (((int)(u64)image.bytes | image.pitch) & 3) == 0;
  const int margin = is_aligned ? 0 : 4;  // for the whole words around a pack
  ROLLED FOR_Y(j, (count + BATCH - 1) / BATCH) FOR_X_UP_TO(i, packs, ROW_PACKS) {
    const int x = x0 + i * PACK;
    IN_SHARED int *to = tile + j * BATCH * (PITCH / 4) + i * VECTOR;
    if (x < margin || x + PACK + margin > image.pitch) {
      ROLLED for (int t = 0; t < BATCH; t++) store_ints(to + t * (PITCH / 4), load_at_edge(image, rows[j * BATCH + t], x));
    } else if (is_aligned) load_inside(to, image, rows + j * BATCH, x, 1);
    else load_inside(to, image, rows + j * BATCH, x, 0);
  }
}

// For this lane's GROUP packs from `first`, the least over a step's offsets. They start at step[3], and step[2] counts them.
FUNC void least_of_step(Ints *packs, IN_SHARED const int *tile, int first, GLOBAL const int *step) {
  IN_SHARED const int *mine = tile + (first + LANE) * VECTOR;
  Least least[GROUP];
#define WITH_OFFSET(offset, combine) {                                                         \
    IN_SHARED const int *words = mine + ((offset) >> 2);                                       \
    const int shift = (offset) & 3;                                                            \
    if (BITS == 32 || (VECTOR == 1 && !shift)) UNROLLED(g, GROUP) least[g] = combine(load_ints(words + g * TEAM * VECTOR)); \
    else UNROLLED(g, GROUP) least[g] = combine(pack_at(words + g * TEAM * VECTOR, shift));     \
  }
#define LESSER(pack) least_with(least[g], pack)
  WITH_OFFSET(step[3], least_from)
  ROLLED for (int k = 1; k < step[2]; k++) WITH_OFFSET(step[3 + k], LESSER)
  UNROLLED(g, GROUP) packs[g] = pack_of(least[g]);
}

// The first `count` bytes of a pack, or all, pixel by pixel.
FUNC void store_pixels(GLOBAL u8 *out, Ints pack, int count) {
  _Pragma("unroll 4") for (int k = 0; k < PACK / SIZE; k++) if (k * SIZE < count)
    ((GLOBAL UNIT *)out)[k] = (UNIT)((u32)element(pack, k * SIZE / 4) >> (k * BITS & 31));
}

// A lane's GROUP packs, the first from `place` in the tile.
FUNC void store_group(GLOBAL u8 *dst, const Ints *packs, u32 place, int pitch, int rows, int columns) {
#if VECTOR == 1
  // They lie in one column, so one test serves them all.
  const int x = place % ROW_PACKS * PACK, y = place / ROW_PACKS;
  GLOBAL u8 *out = advance(dst + x, y, pitch);
  if (x + PACK <= columns && (((int)(u64)out | pitch) & 3) == 0) {
    UNROLLED(g, GROUP) if (y + g * TEAM_Y < rows) *(GLOBAL int *)advance(out, g * TEAM_Y, pitch) = packs[g];
  } else if (x < columns) {
    UNROLLED(g, GROUP) if (y + g * TEAM_Y < rows) store_pixels(advance(out, g * TEAM_Y, pitch), packs[g], columns - x);
  }
#else
  UNROLLED(g, GROUP) {
    const int x = (place + g) % ROW_PACKS * PACK, y = (place + g) / ROW_PACKS;
    if (y < rows && x + PACK <= columns) store_ints((int *)advance(dst + x, y, pitch), packs[g]);
    else if (y < rows) store_pixels(advance(dst + x, y, pitch), packs[g], columns - x);
  }
#endif
}

KERNEL(flat_morphology)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, GLOBAL const int *restrict program,
                        int width, int height, int channels, int out_pitch, int out_height, int tile_w, int tile_h,
                        int span, int mode, int outside, int flip, int reads_keys, int writes_keys) {
  SHARED int tile[TILE_WORDS + SPARE_WORDS];
  IN_SHARED int *rows = tile + TILE_WORDS;  // where only overruns read
  const int pitch = width * channels * SIZE, x0 = TILE_X * tile_w, y0 = TILE_Y * tile_h;
  const int columns = min(tile_w, out_pitch - x0), rows_left = min(tile_h, out_height - y0);
  const Image image = {src + (i64)TILE_Z * height * pitch, width, channels, pitch, mode, outside, flip, reads_keys};
  dst += ((i64)TILE_Z * out_height + y0) * out_pitch + x0;
#if ACCUMULATES
  Ints taken[STRIDES][GROUP];
  FOR_TAKEN(s, rows_left * ROW_PACKS) UNROLLED(g, GROUP) taken[s][g] = splat_int(NOTHING);
#endif

  for (GLOBAL const int *step = program;; step += step[0] == LOAD ? 4 : 3 + step[2]) {
    const int missing = tile_h - rows_left;  // rows: the program is for a whole tile
    const int kind = step[0], packs = step[1] - missing * ROW_PACKS;
    if (kind == LOAD) {
      const int count = step[3] - missing;
      FOR_TEAM(t, LISTED_ROWS(count)) rows[t] = border_index(y0 + step[1] + min(t, count - 1), height, mode);
      team_sync();
      load_tile(tile, image, rows, count, x0 + step[2], (span - (tile_w - columns) + PACK - 1) / PACK);
    } else if (kind == GROW) {
      // In place: a stride reads only itself and later strides.
      for (int first = 0; first < packs; first += STRIDE) {
        Ints least[GROUP];
        least_of_step(least, tile, first, step);
        team_sync();
        UNROLLED(g, GROUP) store_ints(tile + (first + LANE + g * TEAM) * VECTOR, least[g]);
      }
#if ACCUMULATES
    } else if (kind == TAKE) {
      FOR_TAKEN(s, packs) {
        Ints least[GROUP];
        least_of_step(least, tile, s * STRIDE, step);
        UNROLLED(g, GROUP) taken[s][g] = pack_of(least_with(least_from(taken[s][g]), least[g]));
      }
    } else if (kind == KEEP) {
      FOR_TAKEN(s, packs) UNROLLED(g, GROUP) store_ints(tile + (s * STRIDE + g * TEAM + LANE) * VECTOR, taken[s][g]);
#endif
    } else {
      ROLLED for (int first = 0; first < packs; first += STRIDE) {
        Ints least[GROUP];
        least_of_step(least, tile, first, step);
        UNROLLED(g, GROUP) least[g] = BITS == 32 && writes_keys ? least[g] : pixels_of(least[g], writes_keys ? 0 : flip);
        store_group(dst, least, first + LANE, out_pitch, rows_left, columns);
      }
    }
    team_sync();  // each step sees the one before, whole
    if (kind == LAST) break;
  }
}
