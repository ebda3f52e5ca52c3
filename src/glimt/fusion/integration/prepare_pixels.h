// Gives each depth pixel its z in metres, its slopes, a weight and a colour, as in readings.h.
// The weight is the cosine of the angle of incidence, and falls with the square of the distance.
#include "fusion/integration/frame.h"
#include "fusion/integration/readings.h"

#define SLOPE_STEP 2  // pixels to the neighbours that give a slope; nearer ones mostly show noise
// A neighbour lies on another surface if the slope to it is over this, and its depth differs by this share.
#define STEEPEST_SLOPE 8.0f
#define LEAST_JUMP 0.02f
#define FULL_WEIGHT_WITHIN 100.0f  // voxels from the camera
#define LEAST_NEARNESS 0.125f
#define BRIGHTEST 2.0f  // of float colour, which may overshoot 1, but not count to 255

FUNC Floats in_metres(Floats values, Sensor sensor) {
  const Floats z = values * sensor.scale;
  return ((z >= sensor.nearest) & (z <= sensor.furthest) & (values != 65535.0f)) ? z : splat(0);
}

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
  return in_metres(values, sensor);
}

// From the neighbours that lie on the pixel's own surface. `is_known` is cleared if neither does.
FUNC Floats slope_between(Floats before, Floats own, Floats after, float focal, Truth *is_known) {
  const Floats jump = own * min(max(STEEPEST_SLOPE * SLOPE_STEP / focal, LEAST_JUMP), 0.5f);
  const Truth has_before = fabs(own - before) < jump, has_after = fabs(after - own) < jump;
  *is_known &= has_before | has_after;
  const Floats rise = (has_after ? after : own) - (has_before ? before : own);
  return rise * ((has_before & has_after) ? splat(0.5f / SLOPE_STEP) : splat(1.0f / SLOPE_STEP));
}

FUNC Floats incidence_cosine(Camera camera, Floats x, Floats y, Floats z, Floats slope_x, Floats slope_y) {
  const Floats right = x - camera.cx, down = y - camera.cy;
  const Vec3 ray = vec3(right * (1.0f / camera.fx), down * (1.0f / camera.fy), 1.0f);
  const Vec3 normal = vec3(slope_x * camera.fx, slope_y * camera.fy, -(z + slope_x * right + slope_y * down));
  return z / sqrt(squared3(normal) * squared3(ray));  // their dot product is -z
}

// Red, green and blue in a word's low bytes.
FUNC Ints rgb_at(GLOBAL const PIXEL *color, GLOBAL int *counters, Sensor sensor, Ints index) {
  Ints rgb = splat_int(0);
#if VECTOR > 1
  if (sizeof(PIXEL) == 1 && sensor.channels >= 3 && sensor.color_camera.width > 1) {
    // One load a pixel. It starts a byte early, where there is one, so that it never passes the image's end.
    typedef int Unaligned __attribute__((aligned(1)));
    const Ints offset = max(index * sensor.channels - 1, splat_int(0));
    UNROLLED(k, VECTOR) rgb[k] = *(const Unaligned *)(color + (u32)offset[k]);
    return (index > 0 ? rgb >> 8 : rgb) & 0xffffff;
  }
#endif
  const int step = sensor.channels >= 3;  // grey serves for all three
  UNROLLED(c, 3) {
    Floats level;
    UNROLLED(k, VECTOR) element(level, k) = color[element(index, k) * sensor.channels + c * step];
    if (sizeof(PIXEL) == sizeof(float) && any_true(level > BRIGHTEST)) global_max(counters + TOO_BRIGHT, 1);
    level = level > 0.0f ? min(level * sensor.color_gain, splat(255)) : splat(0);
    rgb |= to_ints(rint(level)) << 8 * c;
  }
  return rgb;
}

// The colour and HAS_COLOR of the points at these depth pixels; 0 where the colour image does not show them.
FUNC Ints colors_at(GLOBAL const PIXEL *color, GLOBAL int *counters, Sensor sensor, Floats x, Floats y, Floats z) {
  const Camera camera = sensor.color_camera;
  Truth is_seen = z > 0.0f;
  if (!sensor.is_registered) {
    Vec2 pixel;
    is_seen &= project(camera, moved(motion_at(sensor.T_color_depth), unproject(sensor.camera, x, y, z)), &pixel);
    x = rint(pixel.x), y = rint(pixel.y);
  }
  is_seen &= (x >= 0.0f) & (x < camera.width) & (y >= 0.0f) & (y < camera.height);
  const Ints index = to_ints(is_seen ? y : splat(0)) * (int)camera.width + to_ints(is_seen ? x : splat(0));
  return is_seen ? rgb_at(color, counters, sensor, index) | HAS_COLOR : splat_int(0);
}

// One round of a hash.
FUNC Words mixed(Words v) {
  const Words product = v * 0x7feb352du;
  return product ^ product >> 15;
}

// Prepares the pixels of row y from column x on. Returns a hash of each, or 0 where there is no reading.
FUNC Words prepare_pixels(GLOBAL const DEPTH *raw, GLOBAL const PIXEL *color, GLOBAL Reading *readings, GLOBAL int *counters,
                          Sensor sensor, int x, int y) {
  const Floats z = depths_at(raw, sensor, x, y), columns = to_floats(x + RAMP);
  const Floats left = depths_at(raw, sensor, x - SLOPE_STEP, y), right = depths_at(raw, sensor, x + SLOPE_STEP, y);
  const Floats above = depths_at(raw, sensor, x, y - SLOPE_STEP), below = depths_at(raw, sensor, x, y + SLOPE_STEP);
  Truth has_slopes = z > 0.0f;
  const Floats slope_x = slope_between(left, z, right, sensor.camera.fx, &has_slopes);
  const Floats slope_y = slope_between(above, z, below, sensor.camera.fy, &has_slopes);

  const Floats ratio = FULL_WEIGHT_WITHIN * sensor.voxel_size / z;
  const Floats nearness = min(max(ratio * ratio, splat(LEAST_NEARNESS)), splat(1));
  const Floats cosine = incidence_cosine(sensor.camera, columns, splat(y), z, slope_x, slope_y);
  const Floats weight = has_slopes ? max(rint(MOST_WEIGHT * nearness * cosine), splat(1)) : splat(1);
  Ints look = to_ints(weight) << WEIGHT_SHIFT;
  if (sensor.channels) look |= colors_at(color, counters, sensor, columns, splat(y), z);

  const int width = (int)sensor.camera.width, first = y * width + x;
  const Readings prepared = {z, slope_x, slope_y, look};
  store_readings(readings + first, prepared, width - x);
  const Words hash = mixed((Words)float_bits(z) + mixed((Words)look + mixed((Words)(first + RAMP))));
  return z > 0.0f ? hash : (Words)0;
}
