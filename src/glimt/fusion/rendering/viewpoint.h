// The camera of a rendering, and its range map: for each cell of directions, how far away its blocks begin and end.
// Rays then skip the empty space before and behind them (as in Kaehler et al. 2015).
//
// The cells are squares of the image that the camera would take without its lens, and a ring of cells around them
// stands for all other directions. A cell holds two ints, which only grow from 0: LONGEST_RAY less the nearest
// length, and the furthest. Lengths are in voxels.
#include "fusion/blocks.h"
#include "fusion/placement.h"
#include "geometry/camera.h"
#include "geometry/motion.h"

#define LONGEST_RAY 524288  // further on, float32 could not tell a ray's samples apart

typedef struct {
  Camera camera;
  float nearest, furthest;  // in metres
  float voxel_size;
  float truncation;  // in voxels
  float per_cell;    // 1 / a cell's side in pixels
  int columns, rows;  // of cells
} Viewpoint;

FUNC int cell_at(float pixel, float per_cell, int count) { return (int)min(max(fma(pixel + 0.5f, per_cell, 1.0f), 0.0f), count - 1.0f); }

// Of the direction with this x / z, or y / z.
FUNC int cell_column(Viewpoint view, float tangent) { return cell_at(fma(tangent, view.camera.fx, view.camera.cx), view.per_cell, view.columns); }
FUNC int cell_row(Viewpoint view, float tangent) { return cell_at(fma(tangent, view.camera.fy, view.camera.cy), view.per_cell, view.rows); }
