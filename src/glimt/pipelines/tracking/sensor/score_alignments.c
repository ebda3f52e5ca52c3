// Scores alignments by how well they lay the depth's edges on those of a blurred grey image. An edge is
// x, y, its inverse depth, and 1 if the depth jumps along x or 0 if along y. It counts by the image's contrast
// there, which saturates, less that a little to each side, so that busy texture earns nothing.
// A lane takes one alignment.
#include "geometry/camera.h"

// How the colour camera differs from the depth camera, in pixels of the colour image's size.
typedef struct { float zoom, x, y, parallax; } Alignment;

// Where the colour camera sees what the depth camera sees at a pixel.
FUNC Vec2 in_color(Alignment a, Camera c, float x, float y, float inverse_depth) {
  return vec2(x + (a.zoom - 1.0f) * (x - c.cx) + a.x + a.parallax * inverse_depth, y + (a.zoom - 1.0f) * (y - c.cy) + a.y);
}

FUNC float contrast(GLOBAL const float *p, int step, float half_level) {
  const float change = fabs(p[step] - p[-step]);
  return change / (change + half_level);
}

KERNEL(score_alignments)(GLOBAL const float *restrict gray, GLOBAL const float *restrict edges, GLOBAL const float *restrict alignments,
                         GLOBAL float *restrict scores, int edge_count, int count, int reach, float half_level, Camera camera) {
  const int width = (int)camera.width, margin = 5 * reach;
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    GLOBAL const float *given = alignments + 4 * (TILE_X * TILE + j);
    const Alignment alignment = {given[0], given[1], given[2], given[3]};
    float sum = 0.0f;
    for (int i = 0; i < edge_count; i++) {
      const Vec2 at = in_color(alignment, camera, edges[4 * i], edges[4 * i + 1], edges[4 * i + 2]);
      if (!(at.x >= margin && at.x < camera.width - margin - 1 && at.y >= margin && at.y < camera.height - margin - 1)) continue;
      GLOBAL const float *p = gray + (i64)(at.y + 0.5f) * width + (int)(at.x + 0.5f);
      const int step = edges[4 * i + 3] != 0.0f ? reach : reach * width;
      sum += contrast(p, step, half_level) - 0.5f * (contrast(p - 4 * step, step, half_level) + contrast(p + 4 * step, step, half_level));
    }
    scores[TILE_X * TILE + j] = sum / edge_count;
  }
}
