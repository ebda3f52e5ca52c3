// resize.c for the CPU, with the same arguments and bytes. A team makes TILE_H rows of `tile_w` pixels, at most
// COLUMNS, from SPAN units of the source at a time. The sums down the columns are transposed, so that a vector holds
// one value of several rows. The sums along the rows then need no shuffle, whatever the scale and the channels.
#include "image/resample/resize/pieces.h"
#include "image/resample/resize/sums.h"
#include "image/resample/resize/taps.h"
#include "primitives/maths/quads.h"

#define STACK (TILE_H / VECTOR)  // vectors that hold one value of all the tile's rows
#define LINE (SPAN * PARTS + 16)  // the 16 keep rows out of each other's cache sets

typedef float Four __attribute__((ext_vector_type(4), aligned(4)));
typedef float Eight __attribute__((ext_vector_type(8), aligned(4)));
DEFINE_QUAD_TRANSPOSE(transpose_halves, Eight, 8)

// An 8 x 8 block. The loads exchange the halves, so that no shuffle crosses 128 bits.
FUNC void transpose(float *to, int to_pitch, const float *from, int from_pitch) {
  UNROLLED(half, 2) {
    Eight rows[4];
    UNROLLED(r, 4) {
      const float *row = from + r * from_pitch + 4 * half;
      rows[r] = __builtin_shufflevector(*(const Four *)row, *(const Four *)(row + 4 * from_pitch), 0, 1, 2, 3, 4, 5, 6, 7);
    }
    transpose_halves(rows);
    UNROLLED(r, 4) *(Eight *)(to + (4 * half + r) * to_pitch) = rows[r];
  }
}

// One result row's sums for the units `from` to `to`. Each of the PARTS gets SPAN floats of `line`.
FUNC void sum_down(float *line, Planes planes, Frames frames, Window window, const float *weights, int from, int to, int how) {
  for (int x = from; x < to; x += PIECE) {
    Sum sums[PARTS][RUN];
    UNROLLED(part, PARTS) UNROLLED(v, RUN) sums[part][v] = empty_sum();
    ROLLED for (int t = -(window.first & HALF_Y); t < window.count; t += 1 + HALF_Y) {  // two rows of 4:2:0 share their chroma
      STRIPS(strips, 3);
      Floats chroma_terms[PARTS][RUN];
      UNROLLED(r, 1 + HALF_Y) {
        load_piece(strips, planes, frames, min(window.first + t + r, frames.height - 1), x, 0, how);
        if (how == INSIDE) __builtin_prefetch(strips[0].start + SPAN * LUMA_STEP);  // too many rows for the hardware to follow
        if (r == 0) UNROLLED(part, PARTS) UNROLLED(v, RUN) chroma_terms[part][v] = chroma_term(strips, frames, v, part);
        if (t + r >= 0 && t + r < window.count) UNROLLED(part, PARTS) UNROLLED(v, RUN) {
          const Floats value = YUV ? color_of(strips, frames, v, chroma_terms[part][v]) : piece_value(strips, frames, v, part);
          add_tap(&sums[part][v], weights[t + r], value, t + r == 0);
        }
      }
    }
    UNROLLED(part, PARTS) UNROLLED(v, RUN) store_floats(line + part * SPAN + x - from + v * VECTOR, total_of(sums[part][v]));
  }
}

// `count` values of each of `rows` rows, which lie in `values` one column after another.
FUNC void store_rows(OUT *out, i64 pitch, const float *values, int count, int rows) {
  for (int top = 0; top < rows; top += 8) for (int x = 0; x < count; x += 32) {
    SHARED float block[8][32];
    UNROLLED(b, 4) transpose(&block[0][8 * b], 32, values + (x + 8 * b) * TILE_H + top, TILE_H);
    for (int r = 0; r < min(8, rows - top); r++) {
      OUT last[32], *row = out + (top + r) * pitch + x, *target = x + 32 <= count ? row : last;
      UNROLLED(v, 32 / VECTOR) store_floats(target + v * VECTOR, as_pixels(load_floats(&block[r][v * VECTOR])));
      if (target == last) for (int i = 0; i < count - x; i++) row[i] = last[i];
    }
  }
}

KERNEL(resize)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict first, GLOBAL const IN *restrict second,
               GLOBAL OUT *restrict dst, GLOBAL const Window *restrict windows, GLOBAL const float *restrict weights,
               Frames frames, TableShape shape, Finish finish, int by_boxes, int tile_w) {
  SHARED float lines[8][LINE];
  SHARED Floats mid[SPAN * PARTS][STACK], results[COLUMNS * KEPT][STACK];
  SHARED Sum unfinished[COLUMNS][KEPT][STACK];
  const int frame = by_boxes ? 0 : TILE_Z, table = by_boxes ? TILE_Z : 0;
  const Planes planes = {{plane_of(src, frames, 0, frame), plane_of(first, frames, 1, frame), plane_of(second, frames, 2, frame)}};
  const int x0 = TILE_X * tile_w, y0 = TILE_Y * TILE_H;
  const int columns = min(tile_w, shape.columns - x0), rows = min(TILE_H, shape.rows - y0);
  const Window *down = windows + (i64)table * (shape.rows + shape.columns) + y0, *across = down - y0 + shape.rows + x0;
  weights += table * weights_in_table(shape);

  Ints has_taps[STACK];
  for (int j = 0; j < TILE_H; j++) has_taps[j / VECTOR][j % VECTOR] = j < rows ? down[j].count : 0;
  const int end = (across[columns - 1].first + across[columns - 1].count) * UNITS_IN_PIXEL;

  // The columns before `open` are finished, and the source's pixels before `taken` have been added.
  for (int open = 0, taken = 0; open < columns;) {
    const int next = max(taken, across[open].first), from = next * UNITS_IN_PIXEL & ~1, to = min(from + SPAN, end);
    for (int top = 0; top < TILE_H; top += 8) {
      for (int j = top; j < top + 8; j++) {
        const Window window = j < rows ? down[j] : (Window){0, 0};
        const float *own = weights + (i64)(y0 + j) * shape.most_down;
        if (has_room(frames, to + PIECE, window.first + window.count))
          sum_down(lines[j - top], planes, frames, window, own, from, to, INSIDE);
        else
          sum_down(lines[j - top], planes, frames, window, own, from, to, CLAMPED);
      }
      UNROLLED(part, PARTS) for (int x = part * SPAN; x < part * SPAN + to - from; x += 8)
        transpose((float *)mid[x] + top, TILE_H, &lines[0][x], LINE);
    }

    const int ready = (from + SPAN) / UNITS_IN_PIXEL;
    for (int i = open; i < columns && across[i].first < ready; i++) {
      const Window window = across[i];
      const int done = min(max(taken - window.first, 0), window.count), count = min(window.count, ready - window.first);
      const float *weight = weights + weights_down(shape) + x0 + i;
      Sum sums[KEPT][STACK];
      UNROLLED(c, KEPT) UNROLLED(s, STACK) sums[c][s] = empty_sum();
      if (done) UNROLLED(c, KEPT) UNROLLED(s, STACK) sums[c][s] = unfinished[i][c][s];
      ROLLED for (int t = done; t < count; t++) {
        const Floats (*values)[STACK] = mid + ((window.first + t) * UNITS_IN_PIXEL - from);
        UNROLLED(c, KEPT) UNROLLED(s, STACK) add_tap(&sums[c][s], weight[(i64)t * shape.columns], values[YUV ? c * SPAN : c][s], t == 0);
      }
      if (count < window.count) {
        UNROLLED(c, KEPT) UNROLLED(s, STACK) unfinished[i][c][s] = sums[c][s];
        continue;
      }
      open += i == open;
      UNROLLED(c, KEPT) UNROLLED(s, STACK) {
        const int place = PLANAR ? stored_channel(finish, c) * COLUMNS + i : i * KEPT + stored_channel(finish, c);
        results[place][s] = finished(total_of(sums[c][s]), finish, c, window.count ? has_taps[s] : splat_int(0));
      }
    }
    taken = ready;
  }

  const i64 plane_size = (i64)shape.rows * shape.columns;
  dst += TILE_Z * plane_size * KEPT + ((i64)y0 * shape.columns + x0) * (PLANAR ? 1 : KEPT);
  ROLLED for (int p = 0; p < (PLANAR ? KEPT : 1); p++)
    store_rows(dst + p * plane_size, shape.columns * (PLANAR ? 1 : KEPT), (float *)results[p * COLUMNS], columns * (PLANAR ? 1 : KEPT), rows);
}
