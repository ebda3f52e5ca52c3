// Gives each depth pixel its z in metres, its slopes, a weight and a colour, in the planes of frame.h.
// The weight is the cosine of the angle of incidence, and falls with the square of the distance.
// A team makes TEAM_Y rows of TILE_W pixels. The teams also clear what find_blocks.c will count in.
#define VECTORIZED 1
#include "fusion/integration/frame.h"

#define REACH 2  // pixels to the neighbours that give a slope; nearer ones mostly show noise
// A neighbour lies on another surface if the slope to it is over this, and its depth differs by this share.
#define STEEPEST_SLOPE 8.0f
#define LEAST_JUMP 0.02f
#define FULL_WEIGHT_WITHIN 100.0f  // voxels from the camera
#define LEAST_NEARNESS 0.125f

// The depths from column x on, in metres; 0 for no reading, out of range, and outside the image.
FUNC Floats depths_at(GLOBAL const DEPTH *raw, Sensor sensor, int x, int y) {
  const int width = (int)sensor.camera.width;
  Floats values = splat(0);
  if (y < 0 || y >= (int)sensor.camera.height) return values;
  GLOBAL const DEPTH *row = raw + (i64)y * width;
  if (x >= 0 && x + VECTOR <= width) {
    values = load_floats(row + x);
  } else {
    for (int k = 0; k < VECTOR; k++) element(values, k) = x + k >= 0 && x + k < width ? (float)row[x + k] : 0.0f;
  }
  const Floats z = values * sensor.scale;
  return ((z >= sensor.nearest) & (z <= sensor.furthest) & (values != 65535.0f)) ? z : splat(0);
}

// From the neighbours that lie on the pixel's own surface. `is_known` is cleared if neither does.
FUNC Floats slope_between(Floats before, Floats own, Floats after, float focal, Truth *is_known) {
  const Floats jump = own * min(max(STEEPEST_SLOPE * REACH / focal, LEAST_JUMP), 0.5f);
  const Truth has_before = fabs(own - before) < jump, has_after = fabs(after - own) < jump;
  *is_known &= has_before | has_after;
  const Floats rise = (has_after ? after : own) - (has_before ? before : own);
  return rise * ((has_before & has_after) ? splat(0.5f / REACH) : splat(1.0f / REACH));
}

FUNC Floats incidence_cosine(Camera camera, Floats x, Floats y, Floats z, Floats slope_x, Floats slope_y) {
  const Floats right = x - camera.cx, down = y - camera.cy;
  const Vec3 ray = vec3(right * (1.0f / camera.fx), down * (1.0f / camera.fy), 1.0f);
  const Vec3 normal = vec3(slope_x * camera.fx, slope_y * camera.fy, -(z + slope_x * right + slope_y * down));
  return z / sqrt(squared3(normal) * squared3(ray));  // their dot product is -z
}

// The colour and HAS_COLOR of the points at these depth pixels; 0 where the colour image does not show them.
FUNC Ints colors_at(GLOBAL const PIXEL *color, Sensor sensor, Floats x, Floats y, Floats z) {
  const Camera camera = sensor.color_camera;
  Truth is_seen = z > 0.0f;
  if (!sensor.is_registered) {
    Vec2 pixel;
    is_seen &= project(camera, moved(motion_at(sensor.T_color_depth), unproject(sensor.camera, x, y, z)), &pixel);
    x = rint(pixel.x), y = rint(pixel.y);
  }
  is_seen &= (x >= 0.0f) & (x < camera.width) & (y >= 0.0f) & (y < camera.height);
  const Ints index = to_ints(is_seen ? y : splat(0)) * (int)camera.width + to_ints(is_seen ? x : splat(0));
  const int step = sensor.channels >= 3;  // grey serves for all three
  Ints look = splat_int(HAS_COLOR);
  UNROLLED(c, 3) {
    Floats level;
    UNROLLED(k, VECTOR) element(level, k) = color[(i64)element(index, k) * sensor.channels + c * step];
    level = level > 0.0f ? min(level * sensor.color_gain, splat(255)) : splat(0);
    look |= to_ints(rint(level)) << 8 * c;
  }
  return is_seen ? look : splat_int(0);
}

FUNC void store_up_to(GLOBAL int *out, Ints values, int room) {
  if (room >= VECTOR) {
    store_ints(out, values);
  } else {
    for (int k = 0; k < room; k++) out[k] = element(values, k);
  }
}

KERNEL(prepare_pixels)(GLOBAL const DEPTH *restrict raw, GLOBAL const PIXEL *restrict color, GLOBAL int *restrict planes,
                       GLOBAL u32 *restrict seen, GLOBAL int *restrict counters, int seen_length, int teams, Sensor sensor) {
  const int team = TILE_Y * TILES_X + TILE_X, share = (seen_length + teams - 1) / teams;
  FOR_TEAM(i, min(share, seen_length - team * share)) seen[team * share + i] = 0;
  if (team == 0) FOR_TEAM(i, COUNTERS) counters[i] = 0;

  const int width = (int)sensor.camera.width, height = (int)sensor.camera.height, y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  const i64 plane = (i64)width * height;
  FOR_X(i, TILE_W / VECTOR) {
    const int x = TILE_X * TILE_W + i * VECTOR;
    if (x >= width) break;
    const Floats z = depths_at(raw, sensor, x, y), columns = to_floats(x + RAMP);
    const Floats left = depths_at(raw, sensor, x - REACH, y), right = depths_at(raw, sensor, x + REACH, y);
    const Floats above = depths_at(raw, sensor, x, y - REACH), below = depths_at(raw, sensor, x, y + REACH);
    Truth has_slopes = z > 0.0f;
    const Floats slope_x = slope_between(left, z, right, sensor.camera.fx, &has_slopes);
    const Floats slope_y = slope_between(above, z, below, sensor.camera.fy, &has_slopes);

    const Floats ratio = FULL_WEIGHT_WITHIN * sensor.voxel_size / z;
    const Floats nearness = min(max(ratio * ratio, splat(LEAST_NEARNESS)), splat(1));
    const Floats cosine = incidence_cosine(sensor.camera, columns, splat(y), z, slope_x, slope_y);
    const Floats weight = has_slopes ? max(rint(MOST_WEIGHT * nearness * cosine), splat(1)) : splat(1);
    Ints look = to_ints(weight) << WEIGHT_SHIFT;
    if (sensor.channels) look |= colors_at(color, sensor, columns, splat(y), z);

    GLOBAL int *out = planes + (i64)y * width + x;
    store_up_to(out + DEPTH_PLANE * plane, float_bits(z), width - x);
    store_up_to(out + SLOPE_X_PLANE * plane, float_bits(slope_x), width - x);
    store_up_to(out + SLOPE_Y_PLANE * plane, float_bits(slope_y), width - x);
    store_up_to(out + LOOK_PLANE * plane, look, width - x);
  }
}
