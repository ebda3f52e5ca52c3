// A GPU's form of a frame's components. Each run is a node of a union-find, numbered word * RUNS + its rank
// in the word. That is scan order, so a component's root is its first run.
#include "image/segment/labels/words.h"

// A root below all others, which has no entry. Seeded runs start as its children.
#define SEEDED (-1)

// The rank of the last run that starts at or before `bit`.
FUNC int rank_at(Word word, int bit) { return count_bits(starts_of(word) << (LAST_BIT - bit)) - 1; }

// Where a node's entry lies. First runs come first, then second runs and so on, so that neighbouring
// lanes use neighbouring entries, and most of the array is never touched.
FUNC int entry_of(int node, int words) { return (u32)node % RUNS * words + (u32)node / RUNS; }

// The entry of an entry's parent, or the same one if it holds a negative number. It has no branch.
FUNC int entry_above(GLOBAL const int *parents, int words, int entry) {
  const int parent = parents[entry], is_end = parent >> 31;
  return (entry & is_end) | (entry_of(parent, words) & ~is_end);
}

typedef struct { GLOBAL const int *parents; int words, columns; } Frame;

FUNC Frame frame_of(GLOBAL const int *parents, int frame, int height, int columns) {
  const Frame found = {parents + (i64)frame * height * columns * RUNS, height * columns, columns};
  return found;
}

FUNC int head_of(Frame frame, int y, int column, int rank) {
  return entry_above(frame.parents, frame.words, rank * frame.words + y * frame.columns + column);
}

// After flatten_heads.c. A run is given twice: by its rank in the word, and for segments.h by the lowest of the `pixels`.
FUNC bool is_seeded(Frame frame, int y, int column, int rank, Word pixels) { return frame.parents[head_of(frame, y, column, rank)] == SEEDED; }

// After number_roots.c.
FUNC int label_of(Frame frame, int y, int column, int rank, Word pixels) {
  return ~frame.parents[entry_above(frame.parents, frame.words, head_of(frame, y, column, rank))];
}
