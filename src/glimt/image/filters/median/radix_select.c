// The median of a rectangle, a bit at a time from the highest, on the bit planes that bit_planes.c makes.
//
// A window keeps a mask of the pixels whose keys begin as the median's does. Counting those whose next bit is 0 decides
// that bit, so one word does the work of 32 comparisons. Bits that all nearby pixels share need no count.
// The window of result (y, x) starts at (y, x), and takes DOWN words of 8 rows in each strip of 4 columns. If it reaches
// into one more block, those rows wrap around, into the bits of the first word that lie above the window.
//
// A lane makes the 8 rows of one block, TOGETHER at a time, for VECTOR values. Lanes are counted through all blocks and
// frames. A lane takes STRIPS strips: so that the masks fit in registers, the TEAM_Y lanes of a column share a large
// window, and add up their counts.
#include "image/filters/median/keys.h"

#if UNROLLS
#define FOR_WORDS(i, n) UNROLLED(i, n)
#else
#define FOR_WORDS(i, n) ROLLED for (int i = 0; i < (n); i++)
#endif

// A tally counts the set bits of up to 31 words. Most CPUs count a vector's bits by bytes, so their bytes are added last.
#if VECTOR == 1 || defined(__AVX512VPOPCNTDQ__)
FUNC Ints tally_of(Ints words) {
  UNROLLED(k, VECTOR) element(words, k) = count_bits((u32)element(words, k));
  return words;
}
#define total_of(tally) (tally)
#else
FUNC Ints tally_of(Ints words) {
  VECTOR_OF(u8, 4 * VECTOR) bytes = __builtin_bit_cast(VECTOR_OF(u8, 4 * VECTOR), words);
#if __has_builtin(__builtin_elementwise_popcount)
  bytes = __builtin_elementwise_popcount(bytes);
#else
  UNROLLED(k, 4 * VECTOR) bytes[k] = count_bits((u32)bytes[k]);
#endif
  return __builtin_bit_cast(Ints, bytes);
}
FUNC Ints total_of(Ints tally) {
  const Ints halves = (tally & 0x00ff00ff) + (tally >> 8 & 0x00ff00ff);
  return (halves & 0xffff) + (halves >> 16);
}
#endif

FUNC u32 first_rows(int count) { return count <= 0 ? 0 : count >= 8 ? ~0u : (1u << 4 * count) - 1; }
FUNC u32 first_columns(int count) { return ((1u << max(0, min(count, 4))) - 1) * 0x11111111u; }

// Every lane must call it, with a `turn` that alternates, so that no lane overwrites what another has yet to read.
FUNC Ints sum_of_column(IN_SHARED int *parts, Ints mine, int turn) {
#if TEAM_Y > 1
  parts[turn * TEAM + LANE] = mine;
  team_sync();
  mine = 0;
  UNROLLED(j, TEAM_Y) mine += parts[turn * TEAM + j * TEAM_X + LANE_X];
#endif
  return mine;
}

#define WORD(bit, j, i) load_ints(advance(planes, (j) * BITS + (bit), 4 * pitch) + (i) * 4 * CHANNELS)

// The bits that differ among the keys in a lane's words. `common` gets the others. Bytes seldom share enough.
FUNC u32 varying_bits(Ints *common, GLOBAL const int *planes, int pitch) {
  *common = splat_int(0);
  if (BITS == 8 || TEAM_Y > 1) return ~0u;
  u32 varying = 0;
  ROLLED for (int bit = 0; bit < BITS; bit++) {
    Ints ored = splat_int(0), anded = splat_int(-1);
    FOR_WORDS(j, DOWN + 1) UNROLLED(i, STRIPS) {
      const Ints word = WORD(bit, j, i);
      ored |= word, anded &= word;
    }
    if (any_of((ored != 0) & (anded != -1))) varying |= 1u << bit;
    else *common |= anded & (int)(1u << bit);
  }
  return varying;
}

// Word (j, i) of a plane, for the window that starts `row` rows into its first block.
FUNC Ints word_at(GLOBAL const int *planes, int pitch, int bit, int j, int i, int row, bool wraps) {
  const int above = first_rows(row);
  return j == 0 && wraps ? (WORD(bit, 0, i) & ~above) | (WORD(bit, DOWN, i) & above) : WORD(bit, j, i);
}

// Sets the `varying` bits of the medians' unsigned keys, for the TOGETHER windows from `row` on.
FUNC void select_keys(Ints *keys, u32 varying, GLOBAL const int *planes, int pitch, int taps_y, int taps_x, int row, bool wraps,
                      IN_SHARED int *parts) {
  Ints candidates[TOGETHER][DOWN][STRIPS], ranks[TOGETHER];
  UNROLLED(r, TOGETHER) {
    const int end = row + r + taps_y;
    ranks[r] = splat_int(taps_y * taps_x / 2);
    FOR_WORDS(j, DOWN) UNROLLED(i, STRIPS) {
      const u32 in_rows = j ? first_rows(end - 8 * j) : (first_rows(end) & ~first_rows(row + r)) | first_rows(end - 8 * DOWN);
      candidates[r][j][i] = splat_int(in_rows & first_columns(taps_x - 4 * (LANE_Y * STRIPS + i)));
    }
  }
  ROLLED for (int bit = BITS - 1; bit >= 0; bit--) if (varying >> bit & 1) UNROLLED(r, TOGETHER) {
    Ints zeros = splat_int(0), tally = splat_int(0);
    Ints words[UNROLLS ? DOWN : 1][STRIPS];  // kept if there are registers for them
    FOR_WORDS(j, DOWN) UNROLLED(i, STRIPS) {
      const Ints word = word_at(planes, pitch, bit, j, i, row + r, wraps);
      if (UNROLLS) words[j][i] = word;
      tally += tally_of(candidates[r][j][i] & ~word);
      if (DOWN * STRIPS > 31 && (i % 31 == 30 || i == STRIPS - 1)) zeros += total_of(tally), tally = splat_int(0);
    }
    zeros = sum_of_column(parts, zeros + total_of(tally), bit & 1);
    const Ints is_zero = (ranks[r] - zeros) >> 31;  // all ones or none
    ranks[r] -= zeros & ~is_zero;
    keys[r] |= ~is_zero & (int)(1u << bit);
    FOR_WORDS(j, DOWN) UNROLLED(i, STRIPS)
      candidates[r][j][i] &= (UNROLLS ? words[j][i] : word_at(planes, pitch, bit, j, i, row + r, wraps)) ^ is_zero;
  }
}

KERNEL(radix_select)(GLOBAL const int *restrict planes, GLOBAL OUT *restrict dst, int taps_y, int taps_x, int length, int rows,
                     int frames, i64 frame_size, int pitch, int blocks) {
  SHARED int parts[2 * TEAM];
  const u32 lane = (u32)TILE_X * TEAM_X + LANE_X, across = (length + VECTOR - 1) / VECTOR, down = (rows + 7) / 8;
  const int x = lane % across * VECTOR, block = lane / across % down, frame = lane / across / down;
  planes += ((i64)min(frame, frames - 1) * blocks + block) * BITS * pitch + x + LANE_Y * STRIPS * 4 * CHANNELS;
  dst += frame * frame_size + (i64)block * 8 * length + x;

  Ints common;
  const u32 varying = varying_bits(&common, planes, pitch);
  ROLLED for (int row = 0; row < min(8, rows); row += TOGETHER) {
    Ints keys[TOGETHER];
    UNROLLED(r, TOGETHER) keys[r] = common;
    const bool is_worth_a_copy = DOWN * STRIPS <= 32 && TEAM_Y == 1;  // of the loop, for windows that do not wrap
    if (is_worth_a_copy && row + TOGETHER - 1 + taps_y <= 8 * DOWN) select_keys(keys, varying, planes, pitch, taps_y, taps_x, row, 0, parts);
    else select_keys(keys, varying, planes, pitch, taps_y, taps_x, row, 1, parts);
    UNROLLED(r, TOGETHER) if (LANE_Y == 0 && frame < frames && 8 * block + row + r < rows)
      store_some(dst + (i64)(row + r) * length, values_of(to_signed(keys[r])), length - x);
  }
}
