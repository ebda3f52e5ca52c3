// Reduces a frame to two grids. Both images cover the same view, at any sizes.
//
// `cells`, columns x rows of them, serve to compare frames: each has a point, a normal and a grey level.
// `samples` serve the cloud: of every `stride`th depth pixel, the bits of its depth and its packed RGB.
// A lane makes one cell, or past the last cell, one sample.
#include "pipelines/tracking/view.h"

#define TAPS 8  // along each side of a window two cells wide

typedef struct {
  GLOBAL const PIXEL *pixels;
  int channels;
  float gain;  // to levels from 0 to 255
} Picture;

FUNC Vec color_at(Picture picture, Camera camera, float x, float y) {
  const int column = (int)min(max(x + 0.5f, 0.0f), camera.width - 1.0f), row = (int)min(max(y + 0.5f, 0.0f), camera.height - 1.0f);
  GLOBAL const PIXEL *p = picture.pixels + ((i64)row * (int)camera.width + column) * picture.channels;
  const int step = picture.channels >= 3;
  return times(vec(p[0], p[step], p[2 * step]), picture.gain);
}

FUNC u32 level(float value) { return (u32)min(max(value + 0.5f, 0.0f), 255.0f); }

FUNC float mean_gray(Picture picture, Camera camera, Pixel middle, float side) {
  Vec sum = vec(0.0f, 0.0f, 0.0f);
  for (int j = 0; j < 4; j++)
    UNROLLED(i, 4) sum = plus(sum, color_at(picture, camera, middle.x + (i - 1.5f) * 0.25f * side, middle.y + (j - 1.5f) * 0.25f * side));
  return inner(sum, vec(0.299f, 0.587f, 0.114f)) * (1.0f / 16.0f);
}

FUNC Pixel color_pixel(Alignment alignment, Camera camera, int x, int y, int width, int height, float z) {
  return in_color(alignment, camera, resized(x, width, camera.width), resized(y, height, camera.height), z > 0.0f ? 1.0f / z : 0.0f);
}

// On a plane, own / depth - 1 is linear in the pixel's offset. This fits that around (x, y), and gives the
// slopes along x and y and the value at the middle. False unless most of the window lies on one plane.
FUNC bool fit_plane(Vec *plane, GLOBAL const float *depth, int width, int height, int x, int y, float spacing, float noise) {
  const float own = depth[(i64)y * width + x];
  Vec a = vec(0.0f, 0.0f, 0.0f), b = a, c = a, right = a;
  float squares = 0.0f;
  for (int j = 0; j < TAPS; j++) {
    const int dy = (int)rint((j - 0.5f * (TAPS - 1)) * spacing);
    UNROLLED(i, TAPS) {
      const int dx = (int)rint((i - 0.5f * (TAPS - 1)) * spacing);
      const bool is_inside = x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height;
      const float z = is_inside ? depth[(i64)(y + dy) * width + x + dx] : 0.0f;
      if (!(fabs(z - own) < 0.1f * own)) continue;
      const Vec tap = vec(dx, dy, 1.0f);
      const float value = own / z - 1.0f;
      a = plus(a, times(tap, tap.x)), b = plus(b, times(tap, tap.y)), c = plus(c, tap);
      right = plus(right, times(tap, value)), squares += value * value;
    }
  }
  if (c.z < 0.75f * TAPS * TAPS) return 0;
  *plane = times(blend(right, outer(b, c), outer(c, a), outer(a, b)), 1.0f / inner(a, outer(b, c)));
  return (squares - inner(*plane, right)) * own * own < c.z * depth_variance(own, noise);
}

FUNC Vec point_at(Camera camera, float x, float y, int width, int height, float z) {
  return times(ray_of(camera, resized(x, width, camera.width), resized(y, height, camera.height)), z);
}

KERNEL(keep_surface)(GLOBAL const PIXEL *restrict color, GLOBAL const float *restrict depth, GLOBAL float *restrict cells,
                     GLOBAL u32 *restrict samples, int channels, float gain, int width, int height, int columns, int rows,
                     int stride, float noise, Table intrinsics) {
  const Camera camera = CAMERA_OF(intrinsics);
  const Alignment alignment = ALIGNMENT_OF(intrinsics);
  const Picture picture = {color, channels, gain};
  const int sample_columns = (width + stride - 1) / stride, sample_rows = (height + stride - 1) / stride;
  FOR_TEAM(j, TILE) {
    const int index = TILE_X * TILE + j, sample = index - columns * rows;
    if (sample < 0) {
      const int x = (2 * (index % columns) + 1) * width / (2 * columns), y = (2 * (index / columns) + 1) * height / (2 * rows);
      const float own = depth[(i64)y * width + x], cell = (float)width / columns;
      Vec plane, point = point_at(camera, x, y, width, height, own), normal = vec(0.0f, 0.0f, 0.0f);
      if (own > 0.0f && fit_plane(&plane, depth, width, height, x, y, 2.0f * cell / TAPS, noise)) {
        const float middle = 1.0f + plane.z;
        const Vec right = point_at(camera, x + cell, y, width, height, own / (middle + cell * plane.x));
        const Vec below = point_at(camera, x, y + cell, width, height, own / (middle + cell * plane.y));
        point = times(point, 1.0f / middle);
        normal = unit(outer(minus(right, point), minus(below, point)));
      }
      GLOBAL float *out = cells + index * CELL_FIELDS;
      store_vec(out + CELL_POINT, 1, point), store_vec(out + CELL_NORMAL, 1, normal);
      out[CELL_GRAY] = mean_gray(picture, camera, color_pixel(alignment, camera, x, y, width, height, own), camera.width / columns);
    } else if (sample < sample_columns * sample_rows) {
      const int x = sample % sample_columns * stride, y = sample / sample_columns * stride;
      const float z = depth[(i64)y * width + x];
      const Pixel at = color_pixel(alignment, camera, x, y, width, height, z);
      const Vec rgb = color_at(picture, camera, at.x, at.y);
      samples[2 * sample] = float_bits(z);
      samples[2 * sample + 1] = level(rgb.x) | level(rgb.y) << 8 | level(rgb.z) << 16;
    }
  }
}
