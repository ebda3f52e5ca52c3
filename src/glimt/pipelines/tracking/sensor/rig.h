// The two cameras of a sensor, each in its own image's pixels. rig.py fills the struct.
#include "geometry/camera.h"
#include "geometry/motion.h"

typedef struct {
  Camera color, depth;
  float offset[12];   // 3 rows of T_color_depth
  int is_registered;  // both images show the same view
} Rig;
