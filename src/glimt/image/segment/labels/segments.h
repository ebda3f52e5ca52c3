// The CPU's form of a frame's components. It takes rows in pairs, as block-based labelling does (Grana et al. 2010).
//
// A segment is a stretch of connected columns within one word of a pair of rows. A word's `starts` has a bit for
// each segment's first column, so a population count finds any pixel's segment, and with it the pixel's label.
// A frame's memory has a `Segments` for each word of each pair, and then the segments' labels.
#include "image/segment/labels/words.h"

typedef struct { Word starts; i64 first; } Segments;  // `first` is where the word's labels begin
typedef struct { Segments *words; int *labels; int columns; } Frame;

#define SPARE_LABELS 8  // so that a vector may be loaded from the last

FUNC Frame frame_of(const int *memory, int frame, int height, int columns) {
  const i64 header = (i64)(height + 1) / 2 * columns * sizeof(Segments) / sizeof(int);
  int *own = (int *)memory + frame * (header + (i64)height * columns * RUNS + SPARE_LABELS);
  return (Frame){(Segments *)own, own + header, columns};
}

// The last segment that starts at or before the lowest of the `bits`.
FUNC i64 segment_at(Segments segments, Word bits) { return segments.first - 1 + count_bits(segments.starts & (bits ^ (bits - 1))); }

// As in runs.h.
FUNC int label_of(Frame frame, int y, int column, int rank, Word pixels) {
  return frame.labels[segment_at(frame.words[y / 2 * frame.columns + column], pixels)];
}
FUNC bool is_seeded(Frame frame, int y, int column, int rank, Word pixels) { return label_of(frame, y, column, rank, pixels) == 0; }
