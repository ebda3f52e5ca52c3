// Writes a mask of some of the components. A team takes TILE words of frame TILE_Y, and a lane one.
#include "image/segment/labels/packing.h"

// KEEPS is one of these:
enum {
  SEEDED_ONES,
  ALL_BUT_SEEDED,  // and the pixels that are in no run
  LARGE_ONES,      // those with `least_area` pixels or more. The roots are numbered, and `areas` is as in number_roots.c.
};

KERNEL(paint_mask)(GLOBAL const WORD *restrict bits, GLOBAL const int *restrict parents, GLOBAL const int *restrict areas,
                   GLOBAL u8 *restrict dst, int width, int height, int columns, int least_area) {
  const int words = columns * height;
  const i64 earlier_words = (i64)TILE_Y * words;
  bits += earlier_words, parents += earlier_words * RUNS;

  FOR_TEAM_UP_TO(i, min(TILE, words - TILE_X * TILE), TILE) {
    const int index = TILE_X * TILE + i, y = index / columns, x = index % columns * WORD_BITS;
    Word kept = 0;
    // Several runs at a time, so that their loads overlap. Past the last run, the first stands in.
    Word rest = bits[index];
    for (int first = 0; rest; first += AT_ONCE) {
      UNROLLED(k, AT_ONCE) {
        const Word run = first_run(rest);
        const int rank = (first + k) & -(rest != 0);
        const bool is_kept = KEEPS == LARGE_ONES ? areas[earlier_words * RUNS + label_of(parents, words, index, rank) - 1] >= least_area
                                                 : is_seeded(parents, words, index, rank);
        kept |= run & -(Word)is_kept;
        rest ^= run;
      }
    }
    GLOBAL u8 *out = dst + ((i64)TILE_Y * height + y) * width + x;
    unpack_word(out, KEEPS == ALL_BUT_SEEDED ? ~kept : kept, min(width - x, WORD_BITS));
  }
}
