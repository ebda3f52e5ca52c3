// A frame's mask as `height` rows of `columns` Words, with the leftmost pixel in the lowest bit.
//
// A run is a stretch of set bits within one word. Each is a node of a union-find, numbered
// word * RUNS + its rank in the word. That is scan order, so a component's root is its first run.
#if WORD_BITS == 64
typedef u64 Word;
#else
typedef u32 Word;
#endif
#define RUNS (WORD_BITS / 2)
#define LAST_BIT (WORD_BITS - 1)
#define TILE_WORDS (TILE_COLUMNS * TILE_ROWS)

// A root below all others, which has no entry. Seeded runs start as its children.
#define SEEDED (-1)

FUNC Word starts_of(Word word) { return word & ~(word << 1); }
FUNC int count_runs(Word word) { return count_bits(starts_of(word)); }
// The rank of the last run that starts at or before `bit`.
FUNC int rank_at(Word word, int bit) { return count_bits(starts_of(word) << (LAST_BIT - bit)) - 1; }
// Adding its lowest bit carries through the first run, and clears it.
FUNC Word first_run(Word word) { return word & ~(word + (word & -word)); }

// Where a node's entry lies. First runs come first, then second runs and so on, so that neighbouring
// lanes use neighbouring entries, and most of the array is never touched.
FUNC int entry_of(int node, int words) { return (u32)node % RUNS * words + (u32)node / RUNS; }

// The entry of an entry's parent, or the same one if it holds a negative number. It has no branch.
FUNC int entry_above(GLOBAL const int *parents, int words, int entry) {
  const int parent = parents[entry], is_end = parent >> 31;
  return (entry & is_end) | (entry_of(parent, words) & ~is_end);
}

// After flatten_heads.c, for a run of word `index`.
FUNC bool is_seeded(GLOBAL const int *parents, int words, int index, int rank) {
  return parents[entry_above(parents, words, rank * words + index)] == SEEDED;
}

// After number_roots.c.
FUNC int label_of(GLOBAL const int *parents, int words, int index, int rank) {
  const int head = entry_above(parents, words, rank * words + index);
  return ~parents[entry_above(parents, words, head)];
}
