// The Gauss-Newton equations of a link's motion and the terms of sensor.h together, as partial sums.
// Of a link's PARTS, the first is of its matches, and the others share its cells.
#include "pipelines/tracking/links/residuals.h"
#include "pipelines/tracking/sensor/sensor.h"

enum { UNKNOWNS = 6 + TERMS, SPREAD = EQUATION_SUMS(UNKNOWNS), SUMS = SPREAD + 4 };  // linker.py allocates them
