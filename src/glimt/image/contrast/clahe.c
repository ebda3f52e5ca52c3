// CLAHE's last step: each pixel goes through the tables of the four nearest regions, and the results are interpolated.
//
// A cell is the rectangle between four regions' centres; at the frame's edges, the nearest regions serve twice. A team
// makes up to TILE_H rows of one cell: TILE_X is its column, and TILE_Y its row times `parts`, plus the part.
#define OUT IN
#include "image/contrast/levels.h"
#include "primitives/pixels/store.h"

// For bytes, the four tables are interleaved in team memory, so that one load serves.
#define INTERLEAVES (CHANNELS <= 4 && LEVELS == 256)

typedef struct { Floats of[4]; } Corners;

FUNC Corners look_up(Ints entries, IN_SHARED const int *interleaved, GLOBAL const IN *tables, const i64 *starts) {
  Corners corners;
  Ints words;
  if (INTERLEAVES) UNROLLED(k, VECTOR) element(words, k) = interleaved[element(entries, k)];
  UNROLLED(corner, 4) {
    Ints values;
    if (INTERLEAVES) values = words >> 8 * corner & 255;
    else UNROLLED(k, VECTOR) element(values, k) = tables[starts[corner] + element(entries, k)];
    corners.of[corner] = to_floats(values);
  }
  return corners;
}

// Where a cell starts, in pixels.
FUNC int start_of(int cell, int size) { return max(0, cell * size - size / 2); }

KERNEL(clahe)(GLOBAL const IN *restrict src, GLOBAL const IN *restrict tables, GLOBAL IN *restrict dst, int width, int height,
              int region_w, int region_h, int across, int down, int parts, float per_column, float per_row) {
  SHARED int interleaved[INTERLEAVES ? CHANNELS * 256 : 1];
  const int cell_x = TILE_X, cell_y = TILE_Y / parts, pitch = width * CHANNELS;
  const int start = start_of(cell_x, region_w) * CHANNELS, end = min(width, start_of(cell_x + 1, region_w)) * CHANNELS;
  const int top = start_of(cell_y, region_h) + TILE_Y % parts * TILE_H;
  const int bottom = min(top + TILE_H, min(height, start_of(cell_y + 1, region_h)));
  src += (i64)TILE_Z * height * pitch;
  dst += (i64)TILE_Z * height * pitch;
  i64 starts[4];
  UNROLLED(corner, 4) {
    const int column = max(0, min(cell_x - 1 + corner % 2, across - 1)), row = max(0, min(cell_y - 1 + corner / 2, down - 1));
    starts[corner] = (((i64)TILE_Z * down + row) * across + column) * CHANNELS * LEVELS;
  }
  if (INTERLEAVES) FOR_TEAM(entry, CHANNELS * 256) {
    u32 word = 0;
    UNROLLED(corner, 4) word |= (u32)tables[starts[corner] + entry] << 8 * corner;
    interleaved[entry] = (int)word;
  }
  team_sync();

  FOR_Y(j, (bottom - top + RUN - 1) / RUN) FOR_X(i, (end - start + VECTOR - 1) / VECTOR) {
    const int x = start + i * VECTOR, y0 = top + j * RUN;
    const Ints column = (x + RAMP) / CHANNELS, first_entry = (x + RAMP - column * CHANNELS) * LEVELS - LOWEST_LEVEL;
    const Floats right = to_floats(column) * per_column - 0.5f - (float)(cell_x - 1), left = 1.0f - right;
    Ints pixels[RUN];  // all loads start before the first is needed
    UNROLLED(r, RUN) {
      GLOBAL const IN *first = advance(src + x, min(y0 + r, bottom - 1), pitch * (int)sizeof(IN));
      if (VECTOR == 1 || x + VECTOR <= pitch) pixels[r] = load_ints(first);
      else for (int k = 0; k < VECTOR; k++) element(pixels[r], k) = first[min(k, pitch - x - 1)];
    }
    UNROLLED(r, RUN) if (y0 + r < bottom) {
      const float lower = (float)(y0 + r) * per_row - 0.5f - (float)(cell_y - 1), upper = 1.0f - lower;
      const Corners corners = look_up(first_entry + pixels[r], interleaved, tables, starts);
      const Floats above = corners.of[0] * left + corners.of[1] * right, below = corners.of[2] * left + corners.of[3] * right;
      store_some(advance(dst + x, y0 + r, pitch * (int)sizeof(IN)), above * upper + below * lower, VECTOR == 1 ? 1 : end - x);
    }
  }
}
