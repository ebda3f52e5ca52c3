// Lists the blocks that lie within the truncation distance of a frame's surface, each once, in any order.
// It changes nothing of the volume: blocks that do not exist get the indices from `count` on, and the host
// makes room for them.
//
// OpenCL 1.2 has no 64-bit atomics, so `seen`, a hash set, knows a block by one word: its offset from the camera's.
// `touches` has half as many slots as `seen`.
#include "fusion/integration/frame.h"

#define REACH 812  // blocks
#define ACROSS (2u * REACH + 1)  // its cube is just under 2^32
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

// The key's slot in `seen`, for the one lane that enters it first. For the others, -1.
FUNC int claim_slot(Lists lists, u32 key) {
  const u32 start = scrambled(key);
  for (int probe = 0; probe < MOST_PROBES; probe++) {
    const int slot = (start + probe) & (lists.seen_length - 1);
#if VECTOR > 1  // most keys are there already, and on the CPU a load costs far less than an exchange
    if (global_load(lists.seen + slot) == key) return -1;
#endif
    const u32 found = global_compare_exchange(lists.seen + slot, 0u, key);
    if (found == 0) return slot;
    if (found == key) return -1;
  }
  global_max(lists.counters + OVERFLOWED, 1);
  return -1;
}

FUNC void touch_block(Lists lists, Placement placement, u32 key) {
  const int slot = claim_slot(lists, key);
  if (slot < 0) return;
  const int place = global_add(lists.counters + TOUCHED, 1);
  const int x = (int)((key - 1) % ACROSS) - REACH, y = (int)((key - 1) / ACROSS % ACROSS) - REACH, z = (int)((key - 1) / (ACROSS * ACROSS)) - REACH;
  Touch touch = {placement.origin[0] + x, placement.origin[1] + y, placement.origin[2] + z, 0, slot};
  touch.block = find_block(lists.table, lists.mask, lists.coordinates, touch.x, touch.y, touch.z);
  if (touch.block < 0) {
    touch.block = lists.count + global_add(lists.counters + ADDED, 1);
    const int offset[3] = {x, y, z};
    UNROLLED(axis, 3) {
      global_max(lists.counters + BOUNDS_BELOW + axis, -offset[axis]);
      global_max(lists.counters + BOUNDS_ABOVE + axis, offset[axis]);
    }
  }
  if (place < lists.seen_length / 2) lists.touches[place] = touch;
}

// Touches the blocks that hold these points of the grid.
FUNC void touch_blocks_at(Lists lists, Placement placement, Vec3 point, Truth is_wanted) {
  const Vec3 at = scale3(add3(point, vec3(0.5f, 0.5f, 0.5f)), 1.0f / SIDE);
  const Truth is_near = (fabs(at.x) < (float)REACH) & (fabs(at.y) < (float)REACH) & (fabs(at.z) < (float)REACH);
  if (any_true(is_wanted & ~is_near)) global_max(lists.counters + OUT_OF_REACH, 1);
  const Vec3 safe = select3(is_near, at, zero3());
  const Words x = (Words)(to_ints(floor(safe.x)) + REACH), y = (Words)(to_ints(floor(safe.y)) + REACH);
  const Words z = (Words)(to_ints(floor(safe.z)) + REACH);
  const Words keys = (is_wanted & is_near) ? 1u + x + ACROSS * (y + ACROSS * z) : (Words)0;

  // Adjacent rays mostly meet the same block, which needs no second atomic.
  u32 fresh[VECTOR], previous = 0;
  int count = 0;
  UNROLLED(k, VECTOR) {
    fresh[count] = element(keys, k);
    count += (element(keys, k) != previous) & (element(keys, k) != 0);
    previous = element(keys, k);
  }
  ROLLED for (int k = 0; k < min(count, VECTOR); k++) touch_block(lists, placement, fresh[k]);
}

// The team's rows of lanes share the samples along the ray.
FUNC void follow_rays(Lists lists, Sensor sensor, Placement placement, Floats column, Floats row, Floats z, Truth is_wanted) {
  const Vec3 ray = unproject(sensor.camera, column, row, splat(1));
  const float band = 2.0f * sensor.truncation;
  const Floats length = band * length3(ray) / sensor.voxel_size;
  is_wanted &= length < (float)(SIDE * REACH);  // or the lens has no such ray
  const Floats steps = 1.0f + floor(length * (1.0f / SPACING)), spacing = band / steps;
  const Motion to_grid = motion_at(placement.T_grid_camera);
  const Vec3 direction = rotated(to_grid, ray), start = add_scaled3(to_grid.translation, z - sensor.truncation, direction);
  for (float step = LANE_Y; any_true(is_wanted & (step <= steps)); step += TEAM_Y)
    touch_blocks_at(lists, placement, add_scaled3(start, spacing * step, direction), is_wanted & (step <= steps));
}

// For the pixels at these places, with these depths or 0.
FUNC void find_blocks(Lists lists, Sensor sensor, Placement placement, Floats x, Floats y, Floats z) {
  const float splits_per_metre = 1.0f / (min(sensor.camera.fx, sensor.camera.fy) * SPACING * sensor.voxel_size);
  const Floats splits = z > 0.0f ? 1.0f + floor(min(z * splits_per_metre, splat(MOST_SPLITS - 1))) : splat(0), part = 1.0f / splits;
  for (float down = 0; any_true(down < splits); down++)
    for (float right = 0; any_true(right < splits); right++) {
      const Floats column = x + (right + 0.5f) * part - 0.5f, row = y + (down + 0.5f) * part - 0.5f;
      follow_rays(lists, sensor, placement, column, row, z, max(down, right) < splits);
    }
}
