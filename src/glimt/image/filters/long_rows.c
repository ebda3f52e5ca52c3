// The row sums of separable.c over what long_columns.c left in `mid`, in chains of CHAIN as there.
// A row of lanes takes one channel of one row, and stages a chain's values in shared memory. A lane makes RUN
// adjacent pixels. RUN is odd, so lanes read different banks.
// TILE_Y and LANE_Y count channels, then rows, so that a row's channels find each other's values in the cache.
#include "primitives/pixels/store.h"
#include "image/filters/sliding.h"

#define TILE_W (TEAM_X * RUN)

KERNEL(long_rows_sliding)(GLOBAL const float *restrict mid, GLOBAL OUT *restrict dst, GLOBAL const float *restrict taps,
                          int count, int width, int height, int channels, int mid_pitch, int dst_pitch) {
  SHARED float staged[TEAM_Y][TILE_W + CHAIN];
  const i64 number = (i64)TILE_Y * TEAM_Y + LANE_Y;
  const int y = number / channels, channel = number - (i64)y * channels, x0 = TILE_X * TILE_W;
  const int tile_w = min(TILE_W, width - x0);
  const i64 row = (i64)TILE_Z * height + min(y, height - 1);
  mid += row * mid_pitch + x0 * channels + channel;
  dst += row * dst_pitch + x0 * channels + channel;
  IN_SHARED float *line = staged[LANE_Y], *mine = line + LANE_X * RUN;

  float totals[RUN];
  UNROLLED(v, RUN) totals[v] = -0.0f;
  for (int start = 0; start < count; start += CHAIN) {
    const int taps_now = min(CHAIN, count - start), last = start + tile_w + taps_now - 2;
    UNROLLED(k, (TILE_W + CHAIN) / TEAM_X)
      line[k * TEAM_X + LANE_X] = *advance(mid, min(start + k * TEAM_X + LANE_X, last), 4 * channels);
    team_sync();
    float sums[RUN];
    UNROLLED(v, RUN) sums[v] = 0;
    ROLLED for (int first = 0; first < taps_now; first += CHUNK) {
      float window[CHUNK_WINDOW];
      UNROLLED(t, CHUNK_WINDOW) window[t] = mine[first + t];
      apply_chunk(sums, window, taps + start + first, taps_now - first);
    }
    UNROLLED(v, RUN) totals[v] += sums[v];
    team_sync();
  }
  UNROLLED(v, RUN) mine[v] = totals[v];
  team_sync();
  if (y < height) UNROLLED(k, RUN) {
    const int x = k * TEAM_X + LANE_X;
    if (x < tile_w) *advance(dst, x, channels * (int)sizeof(OUT)) = to_pixels(line[x]);
  }
}
