// The column sums of separable.c, for any number of weights. Up to CHAIN weights the bits are the same. More are
// summed CHAIN at a time and the partial sums added, or rounding would move 16-bit results by several levels.
// Each row of `mid` starts at pixel -anchor_x and has its borders filled in, ready for long_rows.c.
//
// A lane sums VECTOR columns for RUN rows of frame TILE_Z. A team makes TILE_W x TILE_H values of `mid`; its
// lanes lie above one another, so that they find each other's rows in the cache.
#include "primitives/pixels/window.h"
#include "image/filters/sliding.h"

#define TILE_H (TEAM_Y * RUN)

KERNEL(long_columns)(GLOBAL const IN *restrict src, GLOBAL float *restrict mid, GLOBAL const float *restrict taps,
                     int count, int width, int height, int channels, int src_pitch, int mid_pitch,
                     int anchor_x, int anchor_y, int mode, float cval) {
  SHARED int rows[TILE_H + CHAIN];
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H, y = y0 + LANE_Y * RUN;
  src += (i64)TILE_Z * height * src_pitch;
  mid += ((i64)TILE_Z * height + y) * mid_pitch + x0;

  for (int start = 0; start < count; start += CHAIN) {
    const int taps_now = min(CHAIN, count - start);
    ROLLED FOR_TEAM(t, TILE_H + CHAIN) rows[t] = border_index(y0 + start + t - anchor_y, height, mode);
    team_sync();
    if (y < height) FOR_X_UP_TO(i, min(TILE_W, mid_pitch - x0) / VECTOR, TILE_W / VECTOR) {
      int x = x0 + i * VECTOR - anchor_x * channels;
      if (VECTOR == 1 && !USES_CVAL) x = border_element(x, width, channels, mode);  // once, not for each chunk
      IN_SHARED const int *mine = rows + LANE_Y * RUN;
      Floats window[RUN + CHUNK], sums[RUN];
      UNROLLED(v, RUN) sums[v] = splat(0);
      load_window(window, RUN, src, src_pitch, mine, x, width, channels, mode, cval);
      ROLLED for (int first = 0; first < taps_now; first += CHUNK) {
        Floats next[CHUNK];
        load_window(next, CHUNK, src, src_pitch, mine + RUN + first, x, width, channels, mode, cval);
        UNROLLED(s, CHUNK) window[RUN + s] = next[s];
        apply_chunk(sums, window, taps + start + first, taps_now - first);
        UNROLLED(v, RUN) window[v] = window[v + CHUNK];
      }
#define RESULT(v) advance(mid + i * VECTOR, v, 4 * mid_pitch)
      if (start) UNROLLED(v, RUN) if (v < height - y) sums[v] += load_floats(RESULT(v));
      UNROLLED(v, RUN) if (v < height - y) store_floats(RESULT(v), sums[v]);
    }
    if (start + CHAIN < count) team_sync();
  }
}
