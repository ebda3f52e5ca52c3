// A photo during bundle adjustment. Its block of a step is a rotation vector in the world's axes, a shift of the
// centre, and then some terms of its camera. Turning about the centre makes the world's origin irrelevant.
// Photos that share a camera each hold a copy, and get the same steps for it.
#include "geometry/camera.h"
#include "geometry/motion.h"

typedef struct {
  REAL rotation[9];  // from the world to the camera
  REAL center[3];
  Camera camera;
} View;

// As in terms.py. FOCAL scales both focal lengths by 1 + step, and ASPECT only fy.
enum { FOCAL, ASPECT, CENTER_X, CENTER_Y, K1, K2, K3, K4, P1, P2, NO_TERM };

#define POSE 6
// `terms` has a hex digit for each value of a block after the pose.
#define TERM_AT(terms, k) ((int)((terms) >> 4 * (k) & 15))
