// A frame on its way into the volume. frames.py fills the structs.
#include "fusion/blocks.h"
#include "fusion/placement.h"
#include "geometry/camera.h"
#include "geometry/motion.h"

#if VECTOR == 1
typedef u32 Words;
#else
typedef VECTOR_OF(u32, VECTOR) Words;  // as Ints, but their arithmetic wraps
#endif

typedef struct {
  Camera camera, color_camera;
  float T_color_depth[12];
  float scale, nearest, furthest;  // metres per unit of depth, and the range in metres
  float voxel_size, truncation;
  float color_gain;  // to levels from 0 to 255
  int channels;      // of the colour image; 0 if there is none
  int is_registered;  // whether both images have the same pixels
  int stride;         // between the pixels whose rays are searched for blocks
} Sensor;

// HAS_LENSES is 0 if both cameras are ideal pinholes. The compiler then drops the other models, and the registers that they need.
FUNC Camera specialized(Camera camera) {
  if (!HAS_LENSES) camera.model = IDEAL_PINHOLE;
  return camera;
}

// What a survey counts. The bounds say how many blocks the added ones reach from the camera's.
enum { TOUCHED, ADDED, CHECKSUM, OVERFLOWED, OUT_OF_REACH, TOO_BRIGHT, BOUNDS_BELOW, BOUNDS_ABOVE = BOUNDS_BELOW + 3, COUNTERS = BOUNDS_ABOVE + 3 };

// A block that the frame touches, and its slot in the survey's hash set.
typedef struct { int x, y, z, block, slot; } Touch;
