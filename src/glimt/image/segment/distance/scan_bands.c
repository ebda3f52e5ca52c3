// The second step of the distance transform: finds bands.h's `above` if TILE_Y is 0, and else its `below`.
// A team takes TILE columns of frame TILE_Z, and a lane walks along one.
#include "image/segment/distance/bands.h"

#define AT_ONCE 16  // loads that are under way together

KERNEL(scan_bands)(GLOBAL const u16 *restrict falses, GLOBAL GAP *restrict gaps, int height, int pitch) {
  const int bands = bands_in(height), upwards = TILE_Y;
  const i64 size = (i64)bands * pitch, step = upwards ? -pitch : pitch;
  falses += TILE_Z * size, gaps += (2 * (i64)TILE_Z + upwards) * size;

  FOR_TEAM_UP_TO(i, min(TILE, pitch - TILE_X * TILE) / VECTOR, TILE / VECTOR) {
    i64 at = (upwards ? size - pitch : 0) + TILE_X * TILE + i * VECTOR;
    Ints gap = splat_int(FAR);
    for (int first = 0; first < bands; first += AT_ONCE) {
      Ints words[AT_ONCE];
      UNROLLED(k, AT_ONCE) words[k] = first + k < bands ? load_ints(falses + at + k * step) : splat_int(0);
      UNROLLED(k, AT_ONCE) {
        if (first + k < bands) store_ints(gaps + at, gap);
        const Ints to_next_band = upwards ? lowest_bits(words[k]) + 1 : BAND - highest_bits(words[k]);
        gap = words[k] != 0 ? to_next_band : min(gap + BAND, splat_int(FAR));
        at += step;
      }
    }
  }
}
