// The first step of the distance transform. For each band of BAND rows and each column, a word with a bit
// for each False pixel, the top one lowest. Any byte but 0 is True.
// A team takes TILE columns of band TILE_Y of frame TILE_Z, and a lane on a GPU four of them.
#include "image/segment/distance/bands.h"

KERNEL(pack_columns)(GLOBAL const u8 *restrict src, GLOBAL u16 *restrict falses, int width, int height, int pitch) {
  const int rows = min(BAND, height - TILE_Y * BAND), length = min(TILE, width - TILE_X * TILE);
  src += ((i64)TILE_Z * height + TILE_Y * BAND) * width + TILE_X * TILE;
  falses += ((i64)TILE_Z * bands_in(height) + TILE_Y) * pitch + TILE_X * TILE;

  int done = 0;
#if VECTOR == 1
  if (rows == BAND && ((u64)src | width) % 4 == 0) {
    done = length;
    FOR_TEAM_UP_TO(i, length / 4, TILE / 4) {
      u32 trues[2] = {0, 0};  // a byte a column, for the upper and the lower eight rows
      UNROLLED(row, BAND) {
        const u32 bytes = *(GLOBAL const u32 *)advance(src + 4 * i, row, width);
        trues[row / 8] |= ((((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080) >> (7 - row % 8);
      }
      uint2 four;
      four.x = ~pick_bytes(trues[0], trues[1], 0x5140), four.y = ~pick_bytes(trues[0], trues[1], 0x7362);
      ((GLOBAL uint2 *)falses)[i] = four;
    }
  }
#else
  for (; done + VECTOR <= length; done += VECTOR) {
    Ints bits = splat_int(0);
    for (int row = 0; row < rows; row++) bits |= (load_ints(src + (i64)row * width + done) == 0) & 1 << row;
    store_ints(falses + done, bits);
  }
#endif
  FOR_TEAM(i, length - done) {
    int bits = 0;
    _Pragma("unroll 8") for (int row = 0; row < rows; row++) bits |= (*advance(src + done + i, row, width) == 0) << row;
    falses[done + i] = bits;
  }
  // The padding has no False.
  if (TILE_X == TILES_X - 1) FOR_TEAM(i, pitch - width) falses[length + i] = 0;
}
