// Where the colour camera sees what the depth camera sees at a pixel; alignment.py finds it.
// Both are in pixels of the colour image's size.
#include "geometry/camera.h"

typedef struct { float zoom, x, y, parallax; } Alignment;
typedef struct { float x, y; } Pixel;

// It follows the camera in their table.
#define ALIGNMENT_OF(t) {t.at[16], t.at[17], t.at[18], t.at[19]}

// `nearness` is 1 / z.
FUNC Pixel in_color(Alignment a, Camera c, float x, float y, float nearness) {
  const Pixel p = {x + (a.zoom - 1.0f) * (x - c.cx) + a.x + a.parallax * nearness, y + (a.zoom - 1.0f) * (y - c.cy) + a.y};
  return p;
}

FUNC Pixel in_depth(Alignment a, Camera c, float x, float y, float nearness) {
  const Pixel p = {(x - c.cx - a.x - a.parallax * nearness) / a.zoom + c.cx, (y - c.cy - a.y) / a.zoom + c.cy};
  return p;
}

// The same place in an image of another size.
FUNC float resized(float place, float from, float to) { return (place + 0.5f) * to / from - 0.5f; }
