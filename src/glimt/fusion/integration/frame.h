// A frame on its way into the volume. frames.py fills the structs.
#include "fusion/blocks.h"
#include "geometry/camera.h"
#include "geometry/motion.h"

typedef struct {
  Camera camera, color_camera;
  float T_color_depth[12];
  float scale, nearest, furthest;  // metres per unit of depth, and the range in metres
  float voxel_size, truncation;
  float color_gain;  // to levels from 0 to 255
  int channels;      // of the colour image; 0 if there is none
  int is_registered;  // whether both images have the same pixels
} Sensor;

// The grid is in voxels, and has the centre of the first voxel of the block `origin` at 0.
typedef struct {
  float T_grid_camera[12], T_camera_grid[12];
  int origin[3];
} Placement;

// The planes of a prepared frame, of a word for each depth pixel. The first three hold the bits of floats:
// z in metres or 0, and its change from one pixel to the next. A look is red, green, blue, and these:
enum { DEPTH_PLANE, SLOPE_X_PLANE, SLOPE_Y_PLANE, LOOK_PLANE };
#define WEIGHT_SHIFT 24
#define MOST_WEIGHT 127
#define HAS_COLOR (-LARGEST_INT - 1)  // the sign bit

// What find_blocks.c counts.
enum { TOUCHED, ADDED, CHECKSUM, OVERFLOWED, OUT_OF_REACH, COUNTERS };

// A block that the frame touches.
typedef struct { int x, y, z, block; } Touch;

FUNC Ints gathered(GLOBAL const int *values, Ints index) {
  Ints found;
  UNROLLED(k, VECTOR) element(found, k) = values[element(index, k)];
  return found;
}
