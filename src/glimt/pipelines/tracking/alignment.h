// Where the colour camera sees what the depth camera sees at a pixel; alignment.py finds it.
// Both are in pixels of the colour image's size.
#include "geometry/camera.h"

typedef struct { float zoom, x, y, parallax; } Alignment;
typedef struct { Camera camera; Alignment alignment; } Calibration;

FUNC Vec2 in_color(Alignment a, Camera c, float x, float y, float inverse_depth) {
  const Vec2 p = {x + (a.zoom - 1.0f) * (x - c.cx) + a.x + a.parallax * inverse_depth, y + (a.zoom - 1.0f) * (y - c.cy) + a.y};
  return p;
}

FUNC Vec2 in_depth(Alignment a, Camera c, float x, float y, float inverse_depth) {
  const Vec2 p = {(x - c.cx - a.x - a.parallax * inverse_depth) / a.zoom + c.cx, (y - c.cy - a.y) / a.zoom + c.cy};
  return p;
}

// The same place in an image of another size.
FUNC float resized(float place, float from, float to) { return (place + 0.5f) * to / from - 0.5f; }
