// A tile of prepared pixels: for each channel, ROWS rows of SPAN, which include a HALO on every side.
#include "image/filters/bilateral/pixels.h"

#define SPAN ((TILE_W + 2 * HALO + VECTOR - 1) / VECTOR * VECTOR)
#define ROWS (TILE_H + 2 * HALO)

#if VECTOR > 1
// From the pixel at (top, left), and only as far as the frame's results read, so that a small frame costs less.
FUNC void fill_tile(Stored *tile, const OUT *src, Frame frame, int top, int left) {
  ROLLED for (int j = 0; j < min(ROWS, frame.height + HALO + RUN - 1 - top); j++) {
    ROLLED for (int i = 0; i < min(SPAN, frame.width + HALO + VECTOR - 1 - left); i += VECTOR) {
      const Pixels pixels = prepared(any_pixels(src, frame, top + j, left + i), frame);
      UNROLLED(c, CHANNELS) store_floats(tile + (c * ROWS + j) * SPAN + i, pixels.of[c]);
    }
  }
}

#elif HALO
// A GPU fetches the next tile's pixels into registers while it works on this one. The lanes first go down the columns
// that lie under them, which needs no division, and then share the remaining columns.
#define DOWN_LOADS ((ROWS + TEAM_Y - 1) / TEAM_Y)
#define LOADS (DOWN_LOADS + (ROWS * 2 * HALO + TEAM - 1) / TEAM)
typedef struct { OUT of[LOADS][CHANNELS]; } Fetched;
typedef struct { int row, column; } Spot;

// The row may be past the tile's last.
FUNC Spot spot_of(int load) {
  const u32 k = (load - DOWN_LOADS) * TEAM + LANE;
  const Spot under = {load * TEAM_Y + LANE_Y, LANE_X}, beside = {(int)(k / (2 * HALO)), (int)(TILE_W + k % (2 * HALO))};
  return load < DOWN_LOADS ? under : beside;
}

FUNC bool may_be_past(int load) { return load == LOADS - 1 || (load == DOWN_LOADS - 1 && ROWS % TEAM_Y); }

// `rows` and `columns` say where in the frame the tile's come from.
FUNC void fetch(Fetched *fetched, GLOBAL const OUT *src, Frame frame, IN_SHARED const int *rows, IN_SHARED const int *columns) {
  UNROLLED(n, LOADS) {
    const Spot spot = spot_of(n);
    const int y = rows[may_be_past(n) ? min(spot.row, ROWS - 1) : spot.row], x = columns[spot.column];
    UNROLLED(c, CHANNELS) fetched->of[n][c] = *PLACE_IN(src, y, x, c);
  }
}

FUNC void store_fetched(IN_SHARED Stored *tile, const Fetched *fetched, Frame frame, int top, int left, bool uses_cval) {
  UNROLLED(n, LOADS) {
    const Spot spot = spot_of(n);
    const bool is_cval = uses_cval && ((u32)(top + spot.row) >= frame.height || (u32)(left + spot.column) >= frame.width);
    Pixels pixels;
    UNROLLED(c, CHANNELS) pixels.of[c] = is_cval ? (Stored)frame.cval : (Stored)fetched->of[n][c];
    pixels = prepared(pixels, frame);
    if (may_be_past(n) && spot.row >= ROWS) continue;
    UNROLLED(c, CHANNELS) tile[(c * ROWS + spot.row) * SPAN + spot.column] = pixels.of[c];
  }
}
#endif
