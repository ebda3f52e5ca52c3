// Up to four blurs in a row, of radii R1 to R4 (0 for none), from level `level` of small octaves, where launches
// cost more than arithmetic. The sums are those of separable.c, in the same order. With `halves`, the last
// result also starts the next octave. `levels` begins at octave `first`.
//
// A team makes a TILE_W x TILE_H tile of every level of frame TILE_Y; TILE_X counts through all octaves' tiles.
// It works in a window around the tile, of which less is valid after each blur. Mirroring never leads further
// from a pixel, so the border is folded as it is read.
#include "features/sift/sift.h"
#include "primitives/pixels/border.h"

#define HALO (R1 + R2 + R3 + R4)
#define WINDOW_W (TILE_W + 2 * HALO)
#define WINDOW_H (TILE_H + 2 * HALO)
#define RUN 4  // results that a lane makes at once; the last run may overshoot
#define PITCH ((WINDOW_W + RUN - 1) | 1)
#define ROWS_AT_ONCE (TEAM / WINDOW_W)

typedef struct { IN_SHARED float *pixels, *mid; IN_SHARED const int *rows, *columns; } Window;
typedef struct { GLOBAL float *out, *halved; i64 plane; u32 width, height; int pitch, halved_pitch; } Tile;

FUNC void add_to_sums(float *sums, float value, int position, const float *taps, int radius) {
  UNROLLED(v, RUN) if (position >= v && position - v <= 2 * radius) sums[v] = fma(taps[position - v], value, sums[v]);
}

// Leaves valid results within `halo` of the tile, and stores the tile's own, `level` levels up.
FUNC void blur(Window w, Tile tile, int level, const float *taps, int radius, int halo) {
  const int skip = HALO - halo, high = TILE_H + 2 * halo, wide = TILE_W + 2 * halo, span = wide + 2 * radius;
  ROLLED FOR_TEAM(task, (high + RUN - 1) / RUN * span) {
    const int y = (u32)task / span * RUN, x = (u32)task % span, column = w.columns[skip - radius + x];
    float sums[RUN] = {0};
    UNROLLED(t, RUN + 2 * HALO) if (t < RUN + 2 * radius) add_to_sums(sums, w.pixels[w.rows[skip - radius + y + t] + column], t, taps, radius);
    UNROLLED(v, RUN) w.mid[(y + v) * PITCH + x] = sums[v];
  }
  team_sync();
  ROLLED FOR_TEAM(task, (wide + RUN - 1) / RUN * high) {
    const int x = (u32)task / high * RUN, y = (u32)task % high;
    float sums[RUN] = {0};
    UNROLLED(t, RUN + 2 * HALO) if (t < RUN + 2 * radius) add_to_sums(sums, w.mid[y * PITCH + x + t], t, taps, radius);
    UNROLLED(v, RUN) {
      const u32 i = x + v - halo, j = y - halo;
      if (halo) w.pixels[(skip + y) * PITCH + skip + x + v] = sums[v];
      // PoCL 3.1 loses these stores if they follow the barrier.
      if (i < tile.width && j < tile.height) tile.out[level * tile.plane + j * tile.pitch + i] = sums[v];
      if (!halo && tile.halved && (i | j) % 2 == 0 && i + 1 < tile.width && j + 1 < tile.height)
        tile.halved[j / 2 * tile.halved_pitch + i / 2] = sums[v];
    }
  }
  if (halo) team_sync();
}

FUNC int folded(int start, int offset, int length, int size) {
  return max(0, min(border_index(start + offset, length, MIRROR) - start, size - 1));
}

FUNC int tiles_across(Octave octave) { return (octave.width + TILE_W - 1) / TILE_W; }
FUNC int tiles_of(Octave octave) { return tiles_across(octave) * ((octave.height + TILE_H - 1) / TILE_H); }

KERNEL(blur_small_octaves)(GLOBAL float *levels, GLOBAL const i64 *restrict octaves, Table taps, int first, int level,
                           int halves) {
  SHARED float pixels[WINDOW_H * PITCH], mid[(WINDOW_H - 2 * R1 + RUN - 1) * PITCH];
  SHARED int rows[WINDOW_H + RUN], columns[WINDOW_W];
  // The host launches no team without a tile, since PoCL 5 miscompiles an early return from this kernel.
  int index = first, number = TILE_X;
  while (number >= tiles_of(octave_at(octaves, index, 0))) number -= tiles_of(octave_at(octaves, index++, 0));
  const Octave octave = octave_at(octaves, index, TILE_Y);
  const int x0 = number % tiles_across(octave) * TILE_W, y0 = number / tiles_across(octave) * TILE_H;
  const int tile_w = min(TILE_W, octave.width - x0), tile_h = min(TILE_H, octave.height - y0);
  const i64 base = octave_at(octaves, first, 0).start;
  GLOBAL float *source = levels + (octave.start - base + level * octave.plane);

  FOR_TEAM(j, WINDOW_H + RUN) rows[j] = PITCH * folded(y0 - HALO, j, octave.height, WINDOW_H);
  FOR_TEAM(i, WINDOW_W) columns[i] = folded(x0 - HALO, i, octave.width, WINDOW_W);
  // What lies outside the level is never read, so any pixel will do there.
  GLOBAL const float *column = source + max(0, min(x0 - HALO + LANE % WINDOW_W, octave.width - 1));
  if (LANE < ROWS_AT_ONCE * WINDOW_W) UNROLLED(round, (WINDOW_H + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE) {
    const int j = round * ROWS_AT_ONCE + LANE / WINDOW_W;
    if (j < WINDOW_H) pixels[j * PITCH + LANE % WINDOW_W] = *advance(column, max(0, min(y0 - HALO + j, octave.height - 1)), 4 * octave.pitch);
  }
  team_sync();

  const Window window = {pixels, mid, rows, columns};
  const Octave next = octave_at(octaves, index + halves, TILE_Y);
  GLOBAL float *halved = halves ? levels + (next.start - base + y0 / 2 * next.pitch + x0 / 2) : 0;
  const Tile tile = {source + (y0 * octave.pitch + x0), halved, octave.plane, (u32)tile_w, (u32)tile_h, octave.pitch, next.pitch};
#define BLUR(number, radius, before) \
  if (radius) blur(window, tile, number, taps.at + 2 * (before) + number - 1, radius, HALO - (before) - radius)
  BLUR(1, R1, 0);
  BLUR(2, R2, R1);
  BLUR(3, R3, R1 + R2);
  BLUR(4, R4, R1 + R2 + R3);
}
