// Patches of an octave's last Gaussian level, made on demand. It has the widest blur, and is read only in the 3x3
// pixels around candidates of the top layer. The sums are those of separable.c, in the same order.
#include "primitives/pixels/window.h"

#define TAPS (2 * RADIUS + 1)
#define REACH (TAPS + 2)                            // the rows, and the columns, that a patch depends on
#define ROW_ROOM ((REACH + VECTOR - 1) / VECTOR * VECTOR)

typedef struct { float sums[3][ROW_ROOM]; int rows[REACH]; int spare; } Patch;  // an odd size, against bank conflicts

FUNC GLOBAL const float *level_before(GLOBAL const float *levels, Octave octave) { return levels + (octave.start + (LAYERS + 1) * octave.plane); }

// Step 1, by one lane.
FUNC void find_rows(IN_SHARED Patch *patch, GLOBAL const float *levels, Octave octave, Place place) {
  ROLLED for (int t = 0; t < REACH; t++) {
    const int row = patch->rows[t] = border_index(place.y - 1 - RADIUS + t, octave.height, MIRROR);
    prefetch_row(level_before(levels, octave) + (i64)row * octave.pitch, place.x - 1 - RADIUS, place.x + 1 + RADIUS);
  }
}

// Step 2, by the lanes along x.
FUNC void sum_columns(IN_SHARED Patch *patch, GLOBAL const float *levels, Octave octave, Place place, const float *taps) {
  GLOBAL const float *before = level_before(levels, octave);
  ROLLED FOR_X_UP_TO(i, ROW_ROOM / VECTOR, ROW_ROOM / VECTOR) {
    Floats window[REACH], sums[3] = {splat(0), splat(0), splat(0)};
    load_window(window, REACH, before, octave.pitch, patch->rows, place.x - 1 - RADIUS + i * VECTOR, octave.width, 1, MIRROR, 0.0f);
    UNROLLED(t, TAPS) UNROLLED(j, 3) sums[j] = fma(splat(taps[t]), window[j + t], sums[j]);
    UNROLLED(j, 3) store_floats(&patch->sums[j][i * VECTOR], sums[j]);
  }
}

// Step 3, by one lane: the nine pixels, row by row.
FUNC void sum_rows(float *pixels, IN_SHARED const Patch *patch, const float *taps) {
  UNROLLED(k, 9) pixels[k] = 0.0f;
  UNROLLED(t, TAPS) UNROLLED(k, 9) pixels[k] = fma(taps[t], patch->sums[k / 3][k % 3 + t], pixels[k]);
}
