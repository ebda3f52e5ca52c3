// A frame's first launch, which does two independent jobs side by side. A team makes TILE_W values of a row.
// The first `searched_rows` rows of teams find the blocks that the frame touches, from every `stride`th pixel.
// They come first since they wait longest for memory. The others prepare TEAM_Y rows of pixels each, and sum their hashes.
// `seen` and `counters` must be zeros.
#define VECTORIZED 1
#include "fusion/integration/find_blocks.h"
#include "fusion/integration/prepare_pixels.h"

KERNEL(survey_frame)(GLOBAL const DEPTH *restrict raw, GLOBAL const PIXEL *restrict color, GLOBAL Reading *restrict readings,
                     GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates, GLOBAL u32 *seen,
                     GLOBAL Touch *touches, GLOBAL int *counters, int count, int seen_length, int searched_rows,
                     Sensor sensor, Placement placement) {
  SHARED u32 checksum[1];
  if (LANE == 0) checksum[0] = 0;
  team_sync();

  sensor.camera = specialized(sensor.camera), sensor.color_camera = specialized(sensor.color_camera);
  const int width = (int)sensor.camera.width, height = (int)sensor.camera.height, stride = sensor.stride;
  if (TILE_Y < searched_rows) {
    const Lists lists = {table, coordinates, seen, touches, counters, mask, count, seen_length};
    const int y = min(TILE_Y * stride + stride / 2, height - 1), samples = (width + stride - 1) / stride;
    FOR_X(i, (min(samples - TILE_X * TILE_W, TILE_W) + VECTOR - 1) / VECTOR) {
      // Elements past the row's end repeat its last sample.
      const Ints sample = min(TILE_X * TILE_W + i * VECTOR + RAMP, splat_int(samples - 1));
      const Ints x = min(sample * stride + stride / 2, splat_int(width - 1));
      Floats values;
      UNROLLED(k, VECTOR) element(values, k) = raw[y * width + element(x, k)];
      find_blocks(lists, sensor, placement, to_floats(x), splat(y), in_metres(values, sensor));
    }
  } else {
    const int y = (TILE_Y - searched_rows) * TEAM_Y + LANE_Y, length = y < height ? min(width - TILE_X * TILE_W, TILE_W) : 0;
    Words hashes = (Words)0;
    FOR_X(i, (length + VECTOR - 1) / VECTOR) hashes += prepare_pixels(raw, color, readings, counters, sensor, TILE_X * TILE_W + i * VECTOR, y);
    UNROLLED(k, VECTOR) shared_add(checksum, element(hashes, k));
  }
  team_sync();
  if (LANE == 0 && checksum[0]) global_add(counters + CHECKSUM, (int)checksum[0]);
}
