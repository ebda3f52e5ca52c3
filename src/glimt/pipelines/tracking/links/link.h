// What the kernels that measure links share. A team takes the view of its number, and the frame is the view after the last.
#include "geometry/motion.h"
#include "primitives/maths/quads.h"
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

typedef struct { Vec3 point; Real gray; Vec3 normal; } Cell;
typedef Truth Index;  // an int for each of a Real's elements

#if WIDTH == 1
#define to_index(v) ((int)(v))
typedef struct __attribute__((aligned(16))) { float at[CELL_FIELDS]; } StoredCell;  // so that it takes two loads

FUNC Cell cell_at(Grid grid, Index index) {
  const StoredCell stored = ((GLOBAL const StoredCell *)grid.cells)[index];
  const float *p = stored.at;
  const Cell cell = {vec3_at(p + CELL_POINT, 1), p[CELL_GRAY], vec3_at(p + CELL_NORMAL, 1)};
  return cell;
}
#else
#define to_index(v) to_ints(v)

FUNC Cell cell_at(Grid grid, Index index) {
  Ints fields[CELL_FIELDS];
  gather_quads(fields, grid.cells, index * (CELL_FIELDS / 4));
  gather_quads(fields + 4, grid.cells + 4, index * (CELL_FIELDS / 4));
  const Real *p = (const Real *)fields;
  return (Cell){vec3_at(p + CELL_POINT, 1), p[CELL_GRAY], vec3_at(p + CELL_NORMAL, 1)};
}
#endif

// Finds the cell in whose direction a point lies. False if there is none, or unless it `is_wanted`.
FUNC Truth cell_showing(Cell *cell, Grid grid, Vec3 point, Truth is_wanted) {
  Vec2 pixel;
  is_wanted &= project(grid.camera, point, &pixel);
  const Real across = (pixel.x + 0.5f) * (1.0f / grid.camera.width), down = (pixel.y + 0.5f) * (1.0f / grid.camera.height);
  is_wanted &= (across >= 0.0f) & (across < 1.0f) & (down >= 0.0f) & (down < 1.0f);
  const Index column = min(to_index(is_wanted ? across * (float)grid.columns : real(0)), (Index)(grid.columns - 1));
  const Index row = min(to_index(is_wanted ? down * (float)grid.rows : real(0)), (Index)(grid.rows - 1));
  *cell = cell_at(grid, row * grid.columns + column);
  return is_wanted;
}

// How far apart two cells of one surface may lie: a slanted one changes depth within a cell.
FUNC Real depth_tolerance(Real z, float noise) { return 0.03f * z + 4.0f * sqrt(depth_variance(z, noise)); }

// The value where it counts, else 0. A weight of 0 would not do, since what does not count may be NaN.
FUNC Real only_if(Truth counts, Real value) { return counts ? value : real(0); }
FUNC Vec3 only_if3(Truth counts, Vec3 value) { return select3(counts, value, zero3()); }

// A point of the matches from this one on. pair_points.c pads them with some whose threshold is NaN.
FUNC Vec3 match_points(GLOBAL const float *match, int row, int pitch) {
  GLOBAL const float *p = match + row * pitch;
  return vec3(load_reals(p), load_reals(p + pitch), load_reals(p + 2 * pitch));
}
