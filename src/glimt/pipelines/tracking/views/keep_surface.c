// Vertex and normal maps at a coarse resolution, by local plane fits in inverse depth.
// Reduces a frame to two grids over its depth image. What the colour camera does not see is mid grey.
//
// `cells`, columns x rows of them, serve to compare frames: each has a point, a normal and a grey level.
// `samples` serve the cloud: of every `stride`th depth pixel, the bits of its depth and its packed RGB.
// A lane makes one cell, or past the last cell, one sample.
#include "pipelines/tracking/sensor/rig.h"
#include "pipelines/tracking/views/view.h"

#define TAPS 8  // along each side of a window two cells wide

typedef struct {
  GLOBAL const PIXEL *pixels;
  int channels;
  float gain;  // to levels from 0 to 255
} Picture;

FUNC Vec3 color_at(Picture picture, Camera camera, float x, float y) {
  const int column = (int)min(max(x + 0.5f, 0.0f), camera.width - 1.0f), row = (int)min(max(y + 0.5f, 0.0f), camera.height - 1.0f);
  GLOBAL const PIXEL *p = picture.pixels + ((i64)row * (int)camera.width + column) * picture.channels;
  const int step = picture.channels >= 3;
  return scale3(vec3(p[0], p[step], p[2 * step]), picture.gain);
}

FUNC u32 level(float value) { return (u32)min(max(value + 0.5f, 0.0f), 255.0f); }

FUNC float mean_gray(Picture picture, Camera camera, Vec2 middle, float side) {
  Vec3 sum = zero3();
  for (int j = 0; j < 4; j++)
    UNROLLED(i, 4) sum = add3(sum, color_at(picture, camera, middle.x + (i - 1.5f) * 0.25f * side, middle.y + (j - 1.5f) * 0.25f * side));
  return dot3(sum, vec3(0.299f, 0.587f, 0.114f)) * (1.0f / 16.0f);
}

// Where the colour camera sees what the depth camera sees at a pixel. False if that is outside its image.
FUNC bool color_pixel(Rig rig, int x, int y, float z, Vec2 *at) {
  *at = vec2((x + 0.5f) * rig.color.width / rig.depth.width - 0.5f, (y + 0.5f) * rig.color.height / rig.depth.height - 0.5f);
  if (rig.is_registered) return 1;
  const Vec3 point = moved(motion_at(rig.offset), unproject(rig.depth, x, y, z));
  return project(rig.color, point, at) && at->x > -1.0f && at->x < rig.color.width && at->y > -1.0f && at->y < rig.color.height;
}

// On a plane, own / depth - 1 is linear in the pixel's offset. This fits that around (x, y), and gives the
// slopes along x and y and the value at the middle. False unless most of the window lies on one plane.
FUNC bool fit_plane(Vec3 *plane, GLOBAL const float *depth, int width, int height, int x, int y, float spacing, float noise) {
  const float own = depth[(i64)y * width + x];
  Vec3 a = zero3(), b = a, c = a, right = a;
  float squares = 0.0f;
  for (int j = 0; j < TAPS; j++) {
    const int dy = (int)rint((j - 0.5f * (TAPS - 1)) * spacing);
    UNROLLED(i, TAPS) {
      const int dx = (int)rint((i - 0.5f * (TAPS - 1)) * spacing);
      const bool is_inside = x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height;
      const float z = is_inside ? depth[(i64)(y + dy) * width + x + dx] : 0.0f;
      if (!(fabs(z - own) < 0.1f * own)) continue;
      const Vec3 tap = vec3(dx, dy, 1.0f);
      const float value = own / z - 1.0f;
      a = add3(a, scale3(tap, tap.x)), b = add3(b, scale3(tap, tap.y)), c = add3(c, tap);
      right = add3(right, scale3(tap, value)), squares += value * value;
    }
  }
  if (c.z < 0.75f * TAPS * TAPS) return 0;
  *plane = mat_vec(inverse3(mat3(a, b, c)), right);
  return (squares - dot3(*plane, right)) * own * own < c.z * depth_variance(own, noise);
}

KERNEL(keep_surface)(GLOBAL const PIXEL *restrict color, GLOBAL const float *restrict depth, GLOBAL float *restrict cells,
                     GLOBAL u32 *restrict samples, int channels, float gain, int columns, int rows, int stride, float noise, Rig rig) {
  const Picture picture = {color, channels, gain};
  const int width = (int)rig.depth.width, height = (int)rig.depth.height;
  const int sample_columns = (width + stride - 1) / stride, sample_rows = (height + stride - 1) / stride;
  FOR_TEAM(j, TILE) {
    const int index = TILE_X * TILE + j, sample = index - columns * rows;
    Vec2 at;
    if (sample < 0) {
      const int x = (2 * (index % columns) + 1) * width / (2 * columns), y = (2 * (index / columns) + 1) * height / (2 * rows);
      const float own = depth[(i64)y * width + x], cell = (float)width / columns;
      Vec3 plane, point = unproject(rig.depth, x, y, own), normal = zero3();
      if (own > 0.0f && fit_plane(&plane, depth, width, height, x, y, 2.0f * cell / TAPS, noise)) {
        const float middle = 1.0f + plane.z;
        const Vec3 right = unproject(rig.depth, x + cell, y, own / (middle + cell * plane.x));
        const Vec3 below = unproject(rig.depth, x, y + cell, own / (middle + cell * plane.y));
        point = scale3(point, 1.0f / middle);
        normal = unit3(cross3(sub3(right, point), sub3(below, point)));
      }
      GLOBAL float *out = cells + index * CELL_FIELDS;
      store_vec3(out + CELL_POINT, 1, point), store_vec3(out + CELL_NORMAL, 1, normal);
      const bool is_seen = own > 0.0f && color_pixel(rig, x, y, own, &at);
      out[CELL_GRAY] = is_seen ? mean_gray(picture, rig.color, at, cell * rig.color.fx / rig.depth.fx) : NO_GRAY;
    } else if (sample < sample_columns * sample_rows) {
      const int x = sample % sample_columns * stride, y = sample / sample_columns * stride;
      const float z = depth[(i64)y * width + x];
      const bool is_seen = z > 0.0f && color_pixel(rig, x, y, z, &at);
      const Vec3 rgb = is_seen ? color_at(picture, rig.color, at.x, at.y) : vec3(128, 128, 128);
      samples[2 * sample] = float_bits(z);
      samples[2 * sample + 1] = level(rgb.x) | level(rgb.y) << 8 | level(rgb.z) << 16;
    }
  }
}
