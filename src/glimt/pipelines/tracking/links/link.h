// A link: the motion from a stored view to the new frame, and the evidence for it. records.py reads it.
// In the kernels that measure links, a team takes the view of its number, and the frame is the view after the last.
#include "geometry/motion.h"
#include "primitives/maths/team_sums.h"
#include "pipelines/tracking/views/view.h"

#define TERMS 7  // of the sensor's model, in sensor.h
#define SENSITIVITIES 42  // 6 for each term
#define EVIDENCE 56  // a row for each term, with the gradient as its last column

// What the map keeps. All of it is for a sensor whose terms are 0.
typedef struct {
  float motion[12], information[21];  // 3 rows of T_frame_view, and the lower triangle of its twist's inverse covariance
  float strength;                     // its inliers, or what its overlap is worth in inliers; 0 for no link
  float depth;                        // the scene's
  int frame, view;                    // their numbers, which the host fills in
  u16 sensitivity[SENSITIVITIES];     // float16: the twist that follows the motion, for a unit of each term
} Link;

// What the host decides by. Of one whose link has no strength, only `inliers` is defined.
typedef struct {
  Link link;
  float inliers, line_distance, overlap, conflict, correlation, contrast;  // check_links.c explains these
  float pose[16], evidence[EVIDENCE];                                      // and differentiate_links.c these
} Measurement;

// What the host says of each stored view.
typedef struct {
  int features;       // 0 to pass over its matches
  int is_by_shape;    // follow it by depth alone, from the guess
  int is_previous;    // it is the frame just before the new one
  float guess[12];    // 3 rows of T_frame_view
  float velocity[6];  // its camera's twist in a frame's time
  float terms[TERMS];
} Request;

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
