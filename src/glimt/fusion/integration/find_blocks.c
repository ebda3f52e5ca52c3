// Lists the blocks that lie within the truncation distance of a frame's surface, each once, in any order.
// It changes nothing of the volume: blocks that do not exist get the indices from `count` on, and the host
// makes room for them. A lane follows the ray of every `stride`th pixel, and a team takes TILE of those.
//
// OpenCL 1.2 has no 64-bit atomics, so `seen`, a hash set, knows a block by one word: its offset from the camera's.
// `touches` has half as many slots as `seen`.
#include "fusion/integration/frame.h"

#define REACH 812  // blocks; (2 * REACH + 1)^3 is just under 2^32
#define SPACING 4.0f  // voxels between samples, at most
#define MOST_SPLITS 16  // along each side of a pixel that is wider than that
#define MOST_PROBES 64

typedef struct {
  GLOBAL const int *table, *coordinates;
  GLOBAL u32 *seen;
  GLOBAL Touch *touches;
  GLOBAL int *counters;
  int mask, count, seen_length;
} Lists;

// True for the one lane that enters the key first.
FUNC bool is_first_with(Lists lists, u32 key) {
  const u32 start = scrambled(key);
  for (int probe = 0; probe < MOST_PROBES; probe++) {
    const u32 found = global_compare_exchange(lists.seen + ((start + probe) & (lists.seen_length - 1)), 0u, key);
    if (found == 0 || found == key) return found == 0;
  }
  global_max(lists.counters + OVERFLOWED, 1);
  return 0;
}

// `recent` has the lane's last keys. The next ray mostly meets the same blocks, so they spare most atomics.
FUNC void touch_block_at(Lists lists, Placement placement, Vec3 point, u32 *recent) {
  const Vec3 at = scale3(add3(point, vec3(0.5f, 0.5f, 0.5f)), 1.0f / SIDE);
  if (!(fabs(at.x) < REACH && fabs(at.y) < REACH && fabs(at.z) < REACH)) {
    global_max(lists.counters + OUT_OF_REACH, 1);
    return;
  }
  const int x = (int)floor(at.x), y = (int)floor(at.y), z = (int)floor(at.z);
  const u32 key = 1 + (u32)(x + REACH) + (2 * REACH + 1) * ((u32)(y + REACH) + (2 * REACH + 1) * (u32)(z + REACH));
  if ((key == recent[0]) | (key == recent[1]) | (key == recent[2]) | (key == recent[3])) return;
  recent[3] = recent[2], recent[2] = recent[1], recent[1] = recent[0], recent[0] = key;
  if (!is_first_with(lists, key)) return;
  Touch touch = {placement.origin[0] + x, placement.origin[1] + y, placement.origin[2] + z, 0};
  touch.block = find_block(lists.table, lists.mask, lists.coordinates, touch.x, touch.y, touch.z);
  if (touch.block < 0) touch.block = lists.count + global_add(lists.counters + ADDED, 1);
  const int slot = global_add(lists.counters + TOUCHED, 1);
  if (slot < lists.seen_length / 2) lists.touches[slot] = touch;
}

FUNC void follow_ray(Lists lists, Sensor sensor, Placement placement, float column, float row, float z, u32 *recent) {
  const Vec3 ray = unproject(sensor.camera, column, row, 1.0f);
  const float band = 2.0f * sensor.truncation, length = band * length3(ray) / sensor.voxel_size;
  if (!(length < SIDE * REACH)) return;  // the lens has no such ray
  const int steps = 1 + (int)(length * (1.0f / SPACING));
  const Motion to_grid = motion_at(placement.T_grid_camera);
  const Vec3 direction = rotated(to_grid, ray), start = add_scaled3(to_grid.translation, z - sensor.truncation, direction);
  const float spacing = band / steps;
  for (int step = 0; step <= steps; step++) touch_block_at(lists, placement, add_scaled3(start, spacing * step, direction), recent);
}

KERNEL(find_blocks)(GLOBAL const int *restrict planes, GLOBAL const int *restrict table, int mask, GLOBAL const int *restrict coordinates,
                    GLOBAL u32 *seen, GLOBAL Touch *touches, GLOBAL int *counters, int count, int seen_length, int stride,
                    Sensor sensor, Placement placement) {
  SHARED u32 checksum[1];
  if (LANE == 0) checksum[0] = 0;
  team_sync();

  const Lists lists = {table, coordinates, seen, touches, counters, mask, count, seen_length};
  const int width = (int)sensor.camera.width, height = (int)sensor.camera.height;
  const int columns = (width + stride - 1) / stride, rows = (height + stride - 1) / stride;
  const float splits_per_metre = 1.0f / (min(sensor.camera.fx, sensor.camera.fy) * SPACING * sensor.voxel_size);
  u32 recent[4] = {0, 0, 0, 0}, sum = 0;
  FOR_TEAM(i, min(TILE, columns * rows - TILE_X * TILE)) {
    const int sample = TILE_X * TILE + i;
    const int x = min(sample % columns * stride + stride / 2, width - 1), y = min(sample / columns * stride + stride / 2, height - 1);
    GLOBAL const int *pixel = planes + (i64)y * width + x;
    const float z = bits_float(pixel[0]);
    if (z == 0.0f) continue;
    sum += scrambled((u32)pixel[0] + scrambled((u32)pixel[LOOK_PLANE * (i64)width * height] + sample));
    const int splits = 1 + (int)min(z * splits_per_metre, MOST_SPLITS - 1.0f);
    const float part = 1.0f / splits;
    for (int down = 0; down < splits; down++)
      for (int right = 0; right < splits; right++)
        follow_ray(lists, sensor, placement, x + (right + 0.5f) * part - 0.5f, y + (down + 0.5f) * part - 0.5f, z, recent);
  }
  shared_add(checksum, sum);
  team_sync();
  if (LANE == 0) global_add(counters + CHECKSUM, (int)checksum[0]);
}
