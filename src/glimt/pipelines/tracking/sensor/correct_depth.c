// Takes the bend of sensor.h out of a depth image, and turns it into metres, with 0 where there is no reading.
// `terms` starts with the bends. A team makes TEAM_Y rows of TILE_W pixels.
#include "pipelines/tracking/sensor/sensor.h"

KERNEL(correct_depth)(GLOBAL const DEPTH *restrict raw, GLOBAL float *restrict metres, int width, int height, float scale,
                      float most_change, Table terms) {
  const int y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  const float v = (2.0f * y + 1.0f) / height - 1.0f;
  FOR_X(i, min(TILE_W, width - TILE_X * TILE_W)) {
    const int x = TILE_X * TILE_W + i;
    const float u = (2.0f * x + 1.0f) / width - 1.0f, value = raw[(i64)y * width + x], z = value * scale;
    const float shapes[BENDS] = BEND_SHAPES(u, v);
    float bend = 0.0f;
    UNROLLED(k, BENDS) bend = fma(terms.at[k], shapes[k], bend);
    const bool is_reading = value > 0.0f && value < 1e30f && value != 65535.0f;
    metres[(i64)y * width + x] = is_reading ? z * (1.0f + min(max(z * bend, -most_change), most_change)) : 0.0f;
  }
}
