// `glimt.Camera`, from a table that starts with camera.py's camera_values.
#include "geometry/vectors.h"

typedef struct { float fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6, distorts, widest, width, height; } Camera;

#define CAMERA_OF(t) \
  {t.at[0], t.at[1], t.at[2], t.at[3], t.at[4], t.at[5], t.at[6], t.at[7], t.at[8], t.at[9], t.at[10], t.at[11], t.at[12], t.at[13], t.at[14], t.at[15]}

// The lens takes (x, y) to (x, y) * z + (x, y) of the result.
FUNC Vec lens(Camera c, float x, float y) {
  const float r2 = x * x + y * y;
  return vec(2.0f * c.p1 * x * y + c.p2 * (r2 + 2.0f * x * x), 2.0f * c.p2 * x * y + c.p1 * (r2 + 2.0f * y * y),
             (1.0f + r2 * (c.k1 + r2 * (c.k2 + r2 * c.k3))) / (1.0f + r2 * (c.k4 + r2 * (c.k5 + r2 * c.k6))));
}

// The point at z = 1 that a pixel sees.
FUNC Vec ray_of(Camera c, float column, float row) {
  const float x = (column - c.cx) / c.fx, y = (row - c.cy) / c.fy;
  Vec ray = vec(x, y, 1.0f);
  ROLLED for (int step = 0; step < (c.distorts != 0.0f ? 20 : 0); step++) {
    const Vec bend = lens(c, ray.x, ray.y);
    ray.x = (x - bend.x) / bend.z, ray.y = (y - bend.y) / bend.z;
  }
  return ray;
}

// Where a point appears, as shares of the image's width and height. False if it does not.
FUNC bool is_seen(Camera c, Vec p, float *across, float *down) {
  const float nearness = 1.0f / p.z;
  float x = p.x * nearness, y = p.y * nearness;
  if (!(p.z > 0.0f && x * x + y * y <= c.widest)) return 0;  // further out, a lens model may fold back
  if (c.distorts != 0.0f) {
    const Vec bend = lens(c, x, y);
    x = x * bend.z + bend.x, y = y * bend.z + bend.y;
  }
  *across = (x * c.fx + c.cx + 0.5f) * (1.0f / c.width), *down = (y * c.fy + c.cy + 0.5f) * (1.0f / c.height);
  return *across >= 0.0f && *across < 1.0f && *down >= 0.0f && *down < 1.0f;
}
