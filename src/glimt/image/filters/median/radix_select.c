// The median of a rectangle, a bit at a time from the highest, on the bit planes that bit_planes.c makes.
//
// A window keeps a mask of the pixels whose keys begin as the median's does. Counting those whose next bit is 0 decides
// that bit, so one word does the work of 32 comparisons, and the time does not depend on the picture.
// The window of result (y, x) starts at (y, x), and lies within DOWN blocks of 8 rows and strips of 4 columns.
//
// A lane makes the 8 rows of block TILE_Y of frame TILE_Z, for VECTOR values. It takes STRIPS strips: so that the masks
// fit in registers, the TEAM_Y lanes of a column share a large window, and add up their counts.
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

// The unsigned key of this rank. `candidates` starts as the window's masks, of which only `blocks` are read.
FUNC Ints select_key(Ints candidates[DOWN][STRIPS], int blocks, GLOBAL const int *planes, int pitch, int rank, IN_SHARED int *parts) {
#define WORD(j, i) load_ints(advance(planes, (j) * BITS + bit, 4 * pitch) + (i) * 4 * CHANNELS)
  Ints key = splat_int(0), ranks = splat_int(rank);
  ROLLED for (int bit = BITS - 1; bit >= 0; bit--) {
    Ints zeros = splat_int(0), tally = splat_int(0);
    Ints words[UNROLLS ? DOWN : 1][STRIPS];  // kept if there are registers for them
    FOR_WORDS(j, blocks) UNROLLED(i, STRIPS) {
      const Ints word = WORD(j, i);
      if (UNROLLS) words[j][i] = word;
      tally += tally_of(candidates[j][i] & ~word);
      if (DOWN * STRIPS > 31 && (i % 31 == 30 || i == STRIPS - 1)) zeros += total_of(tally), tally = splat_int(0);
    }
    zeros = sum_of_column(parts, zeros + total_of(tally), bit & 1);
    const Ints is_zero = (ranks - zeros) >> 31;  // all ones or none
    ranks -= zeros & ~is_zero;
    key = (key << 1) + 1 + is_zero;
    FOR_WORDS(j, blocks) UNROLLED(i, STRIPS) candidates[j][i] &= (UNROLLS ? words[j][i] : WORD(j, i)) ^ is_zero;
  }
  return key;
}

KERNEL(radix_select)(GLOBAL const int *restrict planes, GLOBAL OUT *restrict dst, int taps_y, int taps_x, int length, int rows,
                     i64 frame_size, int pitch, int blocks) {
  SHARED int parts[2 * TEAM];
  const int x = (TILE_X * TEAM_X + LANE_X) * VECTOR, y0 = TILE_Y * 8, first_strip = LANE_Y * STRIPS;
  planes += ((i64)TILE_Z * blocks + TILE_Y) * BITS * pitch + min(x, length - 1) + first_strip * 4 * CHANNELS;
  dst += TILE_Z * frame_size + (i64)y0 * length + x;

  ROLLED for (int r = 0; r < min(8, rows - y0); r++) {
    Ints candidates[DOWN][STRIPS];
    FOR_WORDS(j, DOWN) UNROLLED(i, STRIPS) {
      const u32 in_rows = first_rows(r + taps_y - 8 * j) & ~first_rows(r - 8 * j);
      candidates[j][i] = splat_int(in_rows & first_columns(taps_x - 4 * (first_strip + i)));
    }
    const int rank = taps_y * taps_x / 2;
    const bool skips_last = DOWN * STRIPS <= 32 && TEAM_Y == 1 && r + taps_y <= 8 * (DOWN - 1);  // worth a second copy of the loop
    const Ints key = skips_last ? select_key(candidates, DOWN - 1, planes, pitch, rank, parts)
                                : select_key(candidates, DOWN, planes, pitch, rank, parts);
    if (LANE_Y == 0 && x < length) store_some(dst + (i64)r * length, values_of(to_signed(key)), length - x);
  }
}
