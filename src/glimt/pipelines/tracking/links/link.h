// What the kernels that measure links share. A team takes the view of its number, and the frame is the view after the last.
#include "geometry/motion.h"
#include "primitives/maths/team_sums.h"
#include "pipelines/tracking/links/records.h"
#include "pipelines/tracking/views/view.h"

typedef struct {
  GLOBAL const float *cells;
  int columns, rows;
  Camera camera;
} Grid;

FUNC Grid grid_of(GLOBAL const float *views, int view, Layout layout) {
  const Grid grid = {views + (i64)view * layout.pitch + layout.cells, layout.columns, layout.rows, layout.camera};
  return grid;
}

// The cell in whose direction a point lies, or null.
FUNC GLOBAL const float *cell_showing(Grid grid, Vec3 point) {
  Vec2 pixel;
  if (!project(grid.camera, point, &pixel)) return 0;
  const float across = (pixel.x + 0.5f) * (1.0f / grid.camera.width), down = (pixel.y + 0.5f) * (1.0f / grid.camera.height);
  if (!(across >= 0.0f && across < 1.0f && down >= 0.0f && down < 1.0f)) return 0;
  const int column = min((int)(across * grid.columns), grid.columns - 1), row = min((int)(down * grid.rows), grid.rows - 1);
  return grid.cells + (row * grid.columns + column) * CELL_FIELDS;
}

// How far apart two cells of one surface may lie: a slanted one changes depth within a cell.
FUNC float depth_tolerance(float z, float noise) { return 0.03f * z + 4.0f * sqrt(depth_variance(z, noise)); }
