// The tile of small.c and small.cpu.c: up to SPAN columns of the rows that TILE_H rows of results read, as floats.
#include "primitives/pixels/window.h"

#define TILE_ROWS (TILE_H + TAPS_Y - 1)
#define HALO ((TAPS_X - 1) * CHANNELS)

// Stages what `tile_w` results in a row read, from element x of row y of a frame. `rows` has room for TILE_ROWS.
FUNC void stage_tile(IN_SHARED float (*tile)[SPAN], IN_SHARED int *rows, GLOBAL const IN *frame, int x, int y, int tile_w,
                     int width, int height, int mode, float cval) {
  FOR_TEAM_UP_TO(t, TILE_ROWS, TILE_ROWS) rows[t] = border_index(y + t, height, mode);
  team_sync();
  ROLLED FOR_TEAM_UP_TO(i, (tile_w + HALO + VECTOR - 1) / VECTOR, SPAN / VECTOR) {
    Floats column[TILE_ROWS];
    load_window(column, TILE_ROWS, frame, width * CHANNELS, rows, x + i * VECTOR, width, CHANNELS, mode, cval);
    UNROLLED(t, TILE_ROWS) store_floats(&tile[t][i * VECTOR], column[t]);
  }
  team_sync();
}
