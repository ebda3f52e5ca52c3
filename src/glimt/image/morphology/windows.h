// The minima of LENGTH consecutive windows along a line of packs, in one GPU lane's registers.
//
// It is the method of van Herk (1992) and of Gil and Werman (1993), in runs of RUN windows of at least RUN - 1 taps.
// A run's windows share a core. Each adds a suffix of the packs before the core and a prefix of those after it.
#include "image/morphology/least.h"

// Where a line's packs come from: down the image, as aligned words or as any four bytes; or along a tile.
enum { ALIGNED, SHIFTED, IN_TILE };

typedef struct {
  IN_SHARED const int *words;  // the packs in a tile, or else each one's bytes from `column`
  GLOBAL const int *column;
  int flip;
} Line;

FUNC int pack_of_line(Line line, int from, int t) {
  if (from == IN_TILE) return line.words[t * CHANNELS];
  const int offset = line.words[t];
  if (from == ALIGNED) return keys_of(*advance(line.column, offset, 1), line.flip);
  return keys_of(pack_at(advance(line.column, offset >> 2, 4), offset), line.flip);
}

// minima[i] is the least of packs i to i + taps - 1. `from` and `run` are constants.
FUNC void window_minima(int *minima, Line line, int from, int run, int taps) {
  const int runs = LENGTH / run, batch = (BATCH + runs - 1) / runs;
  Least cores[LENGTH / 2];
  UNROLLED(r, LENGTH / 2) cores[r] = least_from(NOTHING);
#define TAKE_BATCH(tap) /* whose loads are in flight together */                  \
  UNROLLED(k, LENGTH / 2) if (k < batch * runs) {                               \
    const int b = k / runs, r = k % runs;                                       \
    cores[r] = least_with(cores[r], pack_of_line(line, from, r * run + (tap))); \
  }
  int t = run - 1;
  ROLLED for (; t + batch <= taps; t += batch) TAKE_BATCH(t + b)
  if (batch > 1 && t < taps) TAKE_BATCH(min(t + b, taps - 1))  // taking a pack twice changes no minimum

  Least least = cores[0];
  UNROLLED(back, LENGTH) {
    const int i = LENGTH - 1 - back;
    least = back % run ? least_with(least, pack_of_line(line, from, i)) : cores[i / run];
    minima[i] = pack_of(least);
  }
  UNROLLED(i, LENGTH) if (i % run) {
    const int pack = pack_of_line(line, from, taps - 1 + i);
    least = i % run == 1 ? least_from(pack) : least_with(least, pack);
    minima[i] = pack_of(least_with(least, minima[i]));
  }
}
