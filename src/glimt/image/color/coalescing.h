// Coalesced stores of whole rows, on a GPU. A lane's pixels are adjacent, so its own stores
// would straddle those of its neighbours. The team gathers each row in SHARED memory instead, and
// writes it 16 aligned bytes a lane, wherever the row starts.
#include "image/color/storing.h"

FUNC void stage(IN_SHARED u32 *row, const Ints *values, int words) {
  if (words % 4 == 0) {
    UNROLLED(q, words / 4) {
      uint4 four;
      four.x = packed_word(values, 4 * q), four.y = packed_word(values, 4 * q + 1);
      four.z = packed_word(values, 4 * q + 2), four.w = packed_word(values, 4 * q + 3);
      ((IN_SHARED uint4 *)row)[q] = four;
    }
  } else {
    UNROLLED(w, words) row[w] = packed_word(values, w);
  }
}

// The lanes along x write `bytes` bytes, at most the constant `most`. `row` has a word to spare.
FUNC void write_staged(GLOBAL u8 *out, IN_SHARED const u32 *row, int bytes, int most) {
  const int head = min(-(int)(u64)out & 15, bytes), chunks = (bytes - head) >> 4;
  GLOBAL uint4 *aligned = (GLOBAL uint4 *)(out + head);
  if (head == 0) {
    UNROLLED(round, (most / 16 + TEAM_X - 1) / TEAM_X) {
      const int i = round * TEAM_X + LANE_X;
      if (i < chunks) aligned[i] = ((IN_SHARED const uint4 *)row)[i];
    }
  } else {
    ROLLED FOR_X(i, chunks) {
      IN_SHARED const u32 *words = row + (head >> 2) + 4 * i;
      u32 shifted[4];
      UNROLLED(w, 4) shifted[w] = OUT_BYTES == 4 ? words[w] : (u32)(((u64)words[w + 1] << 32 | words[w]) >> 8 * (head & 3));
      uint4 four;
      four.x = shifted[0], four.y = shifted[1], four.z = shifted[2], four.w = shifted[3];
      aligned[i] = four;
    }
  }
  ROLLED FOR_X_UP_TO(i, bytes - 16 * chunks, 30) {
    const int at = i < head ? i : i + 16 * chunks;
    out[at] = ((IN_SHARED const u8 *)row)[at];
  }
}
