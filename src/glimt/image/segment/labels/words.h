// A frame's mask as `height` rows of `columns` Words, with the leftmost pixel in the lowest bit.
// A run is a stretch of set bits within one word.
#if WORD_BITS == 64
typedef u64 Word;
#else
typedef u32 Word;
#endif
#define RUNS (WORD_BITS / 2)
#define LAST_BIT (WORD_BITS - 1)
#define TILE_WORDS (TILE_COLUMNS * TILE_ROWS)

FUNC Word starts_of(Word word) { return word & ~(word << 1); }
FUNC int count_runs(Word word) { return count_bits(starts_of(word)); }
// Adding its lowest bit carries through the first run, and clears it.
FUNC Word first_run(Word word) { return word & ~(word + (word & -word)); }
