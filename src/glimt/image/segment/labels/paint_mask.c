// Writes a mask of some of the components. A team takes TILE words of frame TILE_Y, and a lane one.
// runs.h or segments.h comes before this file.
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
  const Frame frame = frame_of(parents, TILE_Y, height, columns);
  bits += earlier_words;

  FOR_TEAM_UP_TO(i, min(TILE, words - TILE_X * TILE), TILE) {
    const int index = TILE_X * TILE + i, y = index / columns, column = index - y * columns, x = column * WORD_BITS;
    Word kept = 0;
    // Several runs at a time, so that their loads overlap. Past the last run, the first stands in.
    const Word word = bits[index];
    Word rest = word;
    for (int first = 0; rest; first += AT_ONCE) {
      UNROLLED(k, AT_ONCE) {
        const Word run = first_run(rest), read = rest ? rest : word;
        const int rank = (first + k) & -(rest != 0);
        const bool is_kept = KEEPS == LARGE_ONES ? areas[earlier_words * RUNS + label_of(frame, y, column, rank, read) - 1] >= least_area
                                                 : is_seeded(frame, y, column, rank, read);
        kept |= run & -(Word)is_kept;
        rest ^= run;
      }
    }
    GLOBAL u8 *out = dst + ((i64)TILE_Y * height + y) * width + x;
    unpack_word(out, KEEPS == ALL_BUT_SEEDED ? ~kept : kept, min(width - x, WORD_BITS));
  }
}
