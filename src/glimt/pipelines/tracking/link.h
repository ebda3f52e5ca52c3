// A link: the motion from a stored view to the new frame, and the evidence for it. links.py reads it.
#include "pipelines/tracking/view.h"

enum {
  LINK_MOTION = 0, LINK_INFORMATION = 12, LINK_INLIERS = 33, LINK_DEPTH, LINK_BREADTH, LINK_OVERLAP, LINK_CONFLICT,
  LINK_LIKENESS, LINK_FIELDS = LINK_LIKENESS + 3  // the host fills the last two
};

typedef struct {
  GLOBAL const float *cells;
  int columns, rows;
  Camera camera;
} Grid;

FUNC Grid grid_of(GLOBAL const float *cells, int slot, int columns, int rows, Table intrinsics) {
  const Grid grid = {cells + (i64)slot * columns * rows * CELL_FIELDS, columns, rows, CAMERA_OF(intrinsics)};
  return grid;
}

// The cell in whose direction a point lies, or null.
FUNC GLOBAL const float *cell_showing(Grid grid, Vec point) {
  float across, down;
  if (!is_seen(grid.camera, point, &across, &down)) return 0;
  const int column = min((int)(across * grid.columns), grid.columns - 1), row = min((int)(down * grid.rows), grid.rows - 1);
  return grid.cells + (row * grid.columns + column) * CELL_FIELDS;
}

// How far apart two cells of one surface may lie: a slanted one changes depth within a cell.
FUNC float depth_tolerance(float z, float noise) { return 0.03f * z + 4.0f * sqrt(depth_variance(z, noise)); }

// Sums RUNS rows of SUMS partial sums, in an order that the team's size does not change. The first barrier
// completes the rows, and the second the totals.
FUNC void add_up(IN_SHARED float *totals, IN_SHARED const float *partial) {
  team_sync();
  FOR_TEAM(s, SUMS) {
    float quarters[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int run = 0; run < RUNS; run += 4) UNROLLED(k, 4) quarters[k] += partial[(run + k) * SUMS + s];
    totals[s] = (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
  }
  team_sync();
}
