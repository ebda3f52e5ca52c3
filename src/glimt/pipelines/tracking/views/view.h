// What is kept of a frame, and of its matches with another. store.py and links/linker.py lay these out.
// Points are in the depth camera's frame.
#include "geometry/camera.h"

// A view is a row of `pitch` words, in which its features and its cells start at these words.
typedef struct {
  Camera camera;  // the depth camera
  int pitch, features, cells;
  int capacity, columns, rows;  // of features; of the grid of cells
  float noise;
} Layout;

// A feature: its point, and the variance of its place across the line of sight.
enum { FEATURE_POINT = 0, FEATURE_VARIANCE = 3, FEATURE_FIELDS };
// A cell of a coarse grid over the image. Its z is 0 without depth, and its normal 0 where it is not flat.
enum { CELL_POINT = 0, CELL_GRAY = 3, CELL_NORMAL, CELL_FIELDS = 8 };
#define NO_GRAY -1.0f  // of a cell that the colour camera does not see
// The rows of a set of matches. The first seven are those that estimation/ransac/sets.h describes.
enum { MATCH_SOURCE = 0, MATCH_TARGET = 3, MATCH_SQUARED_THRESHOLD = 6, MATCH_VARIANCE, MATCH_ROWS };

// Triangulated depth has an error that grows with its square. `noise` is that error at 1 m.
FUNC Real depth_variance(Real z, float noise) {
  const Real deviation = noise * (1.0f + z * z) * 0.5f;
  return deviation * deviation;
}
