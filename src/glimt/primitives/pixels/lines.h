// Storing rows that may start within a word, from a GPU's team memory. That holds RUN lines of LANE_WORDS for each lane.
#include "primitives/pixels/packs.h"

#define LINE_WORDS (LANE_WORDS * TEAM_X)

// A row of lanes stores `rows` lines of `bytes` each: the aligned words, then the keys at both ends of those.
FUNC void store_lines(GLOBAL u8 *dst, IN_SHARED const int *lines, int pitch, int rows, int bytes) {
  UNROLLED(y, RUN) {
    const int head = BITS == 32 ? 0 : -((int)(u64)dst + y * pitch) & 3;
    const int room = y < rows ? bytes - head - 4 * LANE_X : 0;
    GLOBAL int *out = (GLOBAL int *)advance(dst + (u32)(head + 4 * LANE_X), y, pitch);
    int words[LANE_WORDS];
    UNROLLED(k, LANE_WORDS) {
      IN_SHARED const int *from = lines + y * LINE_WORDS + k * TEAM_X + LANE_X;
      words[k] = BITS == 32 ? *from : pack_at(from, head);
    }
    UNROLLED(k, LANE_WORDS) if (4 * k * TEAM_X + 4 <= room) out[k * TEAM_X] = words[k];
  }
  if (BITS < 32) ROLLED FOR_X(i, 2 * rows) {
    GLOBAL u8 *row = advance(dst, i / 2, pitch);
    const int head = min(-(int)(u64)row & 3, bytes), tail = (bytes - head) & 3;
    const int first = i % 2 ? bytes - tail : 0;
    IN_SHARED const UNIT *from = (IN_SHARED const UNIT *)(lines + i / 2 * LINE_WORDS) + first / SIZE;
    UNROLLED(k, 3 / SIZE) if (k * SIZE < (i % 2 ? tail : head)) ((GLOBAL UNIT *)(row + first))[k] = from[k];
  }
}
