// The row sums of separable.c over what long_columns.c left in `mid`, in chains of CHAIN as there.
// A row of lanes takes one channel of one row, and stages a chain's values in shared memory. A lane makes RUN
// adjacent pixels, and slides each value past all their sums. RUN is odd, so lanes read different banks.
// TILE_X counts channels, then tiles along the row.
#include "primitives/pixels/store.h"

#define TILE_W (TEAM_X * RUN)

KERNEL(long_rows_sliding)(GLOBAL const float *restrict mid, GLOBAL OUT *restrict dst, GLOBAL const float *restrict taps,
                          int count, int width, int height, int channels, int mid_pitch, int dst_pitch) {
  SHARED float staged[TEAM_Y][TILE_W + CHAIN];
  const int channel = TILE_X % channels, x0 = TILE_X / channels * TILE_W, y = TILE_Y * TEAM_Y + LANE_Y;
  const i64 row = (i64)TILE_Z * height + min(y, height - 1);
  mid += row * mid_pitch + x0 * channels + channel;
  dst += row * dst_pitch + x0 * channels + channel;
  IN_SHARED float *line = staged[LANE_Y], *mine = line + LANE_X * RUN;

  float totals[RUN];
  UNROLLED(v, RUN) totals[v] = -0.0f;
  for (int start = 0; start < count; start += CHAIN) {
    const int taps_now = min(CHAIN, count - start), last = start + min(TILE_W, width - x0) + taps_now - 2;
    UNROLLED(k, (TILE_W + CHAIN) / TEAM_X)
      line[k * TEAM_X + LANE_X] = *advance(mid, min(start + k * TEAM_X + LANE_X, last), 4 * channels);
    team_sync();
    float window[RUN], sums[RUN];  // value t lies at window[t % RUN]
    UNROLLED(v, RUN) window[v] = mine[v], sums[v] = 0.0f;
#define APPLY_TAP(s) {                                                          \
      const float tap = taps[start + first + s];                                \
      UNROLLED(v, RUN) sums[v] = fma(tap, window[(s + v) % RUN], sums[v]);      \
      window[s] = mine[first + s + RUN];                                        \
    }
    int first = 0;
    ROLLED for (; first + RUN <= taps_now; first += RUN) UNROLLED(s, RUN) APPLY_TAP(s)
    UNROLLED(s, RUN - 1) if (first + s < taps_now) APPLY_TAP(s)
    UNROLLED(v, RUN) totals[v] += sums[v];
    team_sync();
  }
  UNROLLED(v, RUN) mine[v] = totals[v];
  team_sync();
  UNROLLED(k, RUN) {
    const int x = k * TEAM_X + LANE_X;
    if (x0 + x < width && y < height) dst[x * channels] = to_pixels(line[x]);
  }
}
