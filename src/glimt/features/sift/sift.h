// What SIFT's kernels share.
//
// The scale space is one array of floats, 0..255. Each octave has LAYERS + 3 Gaussian levels, one after
// another, and a row of `octaves` that describes them. A level holds each frame of the batch in turn.
// Octaves count from 0, the finest.
// A difference of Gaussians is never stored: layer l is level l + 1 less level l.
//
// Each frame has counters of its own, and `capacity` places of its own in every list.

#define MARGIN 5  // extrema lie at least this far inside a level

// The counters in `status`. A count may pass its buffer's capacity; the host then redoes the frame.
enum { CANDIDATES, POINTS, FEATURES, BAD_FRAME, COUNTERS };

typedef struct { i64 start, plane; int width, height, pitch; } Octave;

// `start` is the frame's first level, and `plane` the step to its next.
FUNC Octave octave_at(GLOBAL const i64 *octaves, int index, int frame) {
  GLOBAL const i64 *row = octaves + 5 * index;
  const Octave octave = {row[0] + frame * row[3] * row[4], row[1], (int)row[2], (int)row[3], (int)row[4]};
  return octave;
}

// A whole pixel of the scale space.
typedef struct { int x, y, layer, octave; } Place;

FUNC u64 packed_place(Place p) { return (u64)p.octave << 56 | (u64)p.layer << 48 | (u64)p.y << 24 | (u64)p.x; }

FUNC Place unpacked_place(u64 bits) {
  const Place p = {(int)bits & 0xffffff, (int)(bits >> 24) & 0xffffff, (int)(bits >> 48) & 0xff, (int)(bits >> 56)};
  return p;
}

FUNC i64 index_of(Octave octave, Place p) {
  return octave.start + p.layer * octave.plane + (i64)p.y * octave.pitch + p.x;
}

// The difference of Gaussians whose lower level holds `pixel`.
FUNC float difference_at(GLOBAL const float *pixel, i64 plane) { return pixel[plane] - pixel[0]; }

// The pixels around a point are seldom in the cache, so a CPU asks for them early. A GPU gains nothing by that.
FUNC void prefetch_row(GLOBAL const float *row, int left, int right) {
#if VECTOR > 1
  for (int x = left; x < right + 16; x += 16) __builtin_prefetch(row + x);
#endif
}

// An octave's pixel, in the input's pixels. `level` is the octave as users count it.
FUNC float pixel_size(int level) { return bits_float((127 + level) << 23); }

// Where the first pixel of every octave lies in the input.
FUNC float origin_of(int first_octave) { return first_octave < 0 ? 0.5f * pixel_size(first_octave) - 0.5f : 0.0f; }

// The fields of a refined point.
enum { POINT_X, POINT_Y, POINT_SCALE, POINT_RESPONSE, POINT_DEPTH, POINT_FIELDS };
