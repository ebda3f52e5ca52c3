// Loading columns of an image of type IN as floats, borders included.
#include "primitives/pixels/border.h"

// Elements x to x + VECTOR of `count` rows, which border_index has already folded: that keeps border
// arithmetic out of the unrolled loads. USES_CVAL may be 0 if no row or column can be -1.
FUNC void load_window(Floats *window, int count, GLOBAL const IN *src, int pitch, IN_SHARED const int *rows,
                      int x, int width, int channels, int mode, float cval) {
#if VECTOR == 1
  x = border_element(x, width, channels, mode);
#else
  if (x < 0 || x + VECTOR > width * channels) {
    for (int i = 0; i < VECTOR; i++) {
      const int column = border_element(x + i, width, channels, mode);
      ROLLED for (int t = 0; t < count; t++)
        ((float *)window)[t * VECTOR + i] = (column | rows[t]) < 0 ? cval : src[(i64)rows[t] * pitch + column];
    }
    return;
  }
#endif
  UNROLLED(t, count) {
    if (USES_CVAL && (x | rows[t]) < 0) window[t] = splat(cval);
    else window[t] = load_floats(advance(src + x, rows[t], pitch * (int)sizeof(IN)));
  }
}

// `count` floats from an aligned place in shared memory. A GPU copies them to `room`, which has 3 to spare,
// with wide loads; a CPU reads them where they are.
FUNC const float *row_window(float *room, IN_SHARED const float *row, int count) {
#if VECTOR == 1
  UNROLLED(q, (count + 3) / 4) {
    const float4 four = ((IN_SHARED const float4 *)row)[q];
    room[4 * q] = four.x, room[4 * q + 1] = four.y, room[4 * q + 2] = four.z, room[4 * q + 3] = four.w;
  }
  return room;
#else
  return row;
#endif
}
