// Erodes or dilates by a small footprint with a constant border, in a GPU's registers: filling flat.c's tile
// costs more than so few minima do. A row is `pitch` bytes, at least 4, and a pixel PIXEL_BYTES. With IN_VECTORS, `pitch` is
// a multiple of 16. A lane makes 16 bytes of RUN rows, and loads the words beside them too. The team's rows of
// lanes take consecutive runs, and go on into the next frame.
#define LANE_WORDS 4
#include "image/morphology/least.h"
#include "primitives/pixels/lines.h"

// Bit t of COLUMN(x) says whether row t of the footprint's column x is a member.
#define COLUMN(x) (((x) < 4 ? LEFT_COLUMNS >> 7 * ((x) & 3) : RIGHT_COLUMNS >> 7 * ((x) & 3)) & 127)
#define LEAD (ANCHOR_X * PIXEL_BYTES)
#define TRAIL ((TAPS_X - 1) * PIXEL_BYTES - LEAD)
#define BEFORE ((LEAD + 3) / 4)
#define WORDS (BEFORE + 4 + (TRAIL + 3) / 4)
#define IS_SHIFTED (!IN_VECTORS && BITS < 32)  // rows may start within a word

typedef struct __attribute__((aligned(16))) { int at[4]; } Vector;

// For IN_VECTORS and arrays that do not start at a multiple of 16, which are rare.
FUNC void pixel_by_pixel(GLOBAL const u8 *src, GLOBAL u8 *dst, int x0, int y0, int pitch, int height, int anchor_y, int outside, int flip) {
  ROLLED for (int y = y0; y < min(y0 + RUN, height); y++) ROLLED for (int x = x0; x < x0 + 16; x += SIZE) {
    Least least = least_from(NOTHING);
    ROLLED for (int k = 0; k < TAPS_Y * TAPS_X; k++) if (COLUMN(k % TAPS_X) >> k / TAPS_X & 1) {
      const int row = y + k / TAPS_X - anchor_y, at = x + k % TAPS_X * PIXEL_BYTES - LEAD;
      const bool is_inside = (u32)row < (u32)height && (u32)at < (u32)pitch;
      least = least_with(least, is_inside ? keys_of((int)*(GLOBAL const UNIT *)advance(src + at, row, pitch), flip) : outside);
    }
    *(GLOBAL UNIT *)advance(dst + x, y, pitch) = (UNIT)pixels_of(pack_of(least), flip);
  }
}

// The lane's WORDS words of one row, in which `at` is its first byte and `remaining` bytes lie from there on.
// Words outside the row are junk. It reads only aligned words that hold some of the row. In the array's last row,
// `last_word` stands in for one that would reach past its end.
FUNC void load_row(int *words, GLOBAL const u8 *at, bool is_first, int remaining, bool is_last_row, int last_word) {
  const int shift = IS_SHIFTED ? (int)(u64)at & 3 : 0;
  const int readable = (remaining + shift) & (IS_SHIFTED && is_last_row ? ~3 : ~0);
  GLOBAL const int *aligned = (GLOBAL const int *)(at - shift);
  int loaded[WORDS + 1];
  Vector own = {{0}};
  if (IN_VECTORS) own = *(GLOBAL const Vector *)at;
  UNROLLED(w, WORDS + 1) {
    const int k = w - BEFORE;
    const bool in_row = k < 0 ? !is_first : (IN_VECTORS ? 16 : 4 * k) < readable;
    const bool is_reached = 4 * k < 16 + TRAIL + 4 - SIZE;  // with the largest shift
    loaded[w] = IN_VECTORS && k >= 0 && k < 4 ? own.at[k & 3] : in_row && is_reached ? aligned[k] : last_word;
  }
  UNROLLED(w, WORDS) words[w] = IS_SHIFTED ? pack_at(loaded + w, shift) : loaded[w];
}

// The bytes between `end` and the start of its aligned word.
FUNC int partial_word(GLOBAL const u8 *end) {
  const int count = (int)(u64)end & 3;
  int word = 0;
  UNROLLED(k, 3) if (k < count) word |= end[k - count] << 8 * k;
  return word;
}

// All ones in those bytes of the lane's word `k` that lie in the row.
FUNC int inside_mask(int k, bool is_first, int remaining) {
  if (k < 0) return is_first ? 0 : -1;
  if (IN_VECTORS) return k < 4 || remaining > 16 ? -1 : 0;
  return remaining >= 4 * k + 4 ? -1 : (1 << 8 * max(remaining - 4 * k, 0)) - 1;
}

// Down word `w` of the rows in `members`, from the middle outwards: nested columns then start with the same
// minima, which the compiler takes once. `least` joins them unless it `is_empty`.
FUNC Least down_column(const int (*keys)[WORDS], int w, int members, Least least, bool is_empty) {
  UNROLLED(n, TAPS_Y + 1) {
    const int row = TAPS_Y / 2 + (n % 2 ? (n + 1) / 2 : -n / 2);
    if (members >> row & 1) least = is_empty ? least_from(keys[row][w]) : least_with(least, keys[row][w]), is_empty = 0;
  }
  return least;
}

// Two rows of results, from TAPS_Y + 1 rows of keys. They share most of each column.
FUNC void erode_pair(Vector *results, const int (*keys)[WORDS], int flip) {
  Least least[2][4];
  int columns[2][WORDS];
  bool is_first = 1;
  UNROLLED(x, TAPS_X) if (COLUMN(x)) {
    const int both = COLUMN(x) & COLUMN(x) << 1;
    if (!x || COLUMN(x) != COLUMN(x - 1)) UNROLLED(w, WORDS) {
      const Least shared = down_column(keys, w, both, least_from(NOTHING), 1);
      UNROLLED(row, 2) columns[row][w] = pack_of(down_column(keys, w, COLUMN(x) << row & ~both, shared, !both));
    }
    UNROLLED(row, 2) UNROLLED(w, 4) {
      const int at = 4 * (BEFORE + w) + x * PIXEL_BYTES - LEAD;
      const int pack = at % 4 ? pack_at(columns[row] + at / 4, at % 4) : columns[row][at / 4];
      least[row][w] = is_first ? least_from(pack) : least_with(least[row][w], pack);
    }
    is_first = 0;
  }
  UNROLLED(row, 2) UNROLLED(w, 4) results[row].at[w] = pixels_of(pack_of(least[row][w]), flip);
}

KERNEL(small_footprint)(GLOBAL const u8 *restrict src, GLOBAL u8 *restrict dst, int pitch, int height, int frames,
                        int anchor_y, int outside, int flip) {
  const u32 run = TILE_Y * TEAM_Y + LANE_Y, runs = (height + RUN - 1) / RUN;
  const int frame = run / runs, y0 = run % runs * RUN, x0 = TILE_X * TEAM_X * 16, x = x0 + LANE_X * 16;
  const bool has_results = x < pitch && frame < frames;
  src += (i64)frame * height * pitch, dst += (i64)frame * height * pitch;
#if IN_VECTORS
  if (has_results && ((u64)src | (u64)dst) % 16) {
    pixel_by_pixel(src, dst, x, y0, pitch, height, anchor_y, outside, flip);
    return;
  }
#else
  // Each row of lanes has RUN lines. Its padding puts a warp's rows in different banks, and is read but not used.
  enum { VECTORS = TEAM_X * RUN + (TEAM_X + 3) / 4 };
  SHARED Vector lines[TEAM_Y * VECTORS];
#endif

  if (has_results) {
    const int top = y0 - anchor_y, last_row = frame == frames - 1 ? height - 1 : -1;
    const int last_word = IS_SHIFTED && last_row >= 0 ? partial_word(advance(src, height, pitch)) : 0;
    int keys[RUN + TAPS_Y - 1][WORDS];
    UNROLLED(t, RUN + TAPS_Y - 1) {
      const int row = max(0, min(top + t, height - 1));
      load_row(keys[t], advance(src + x, row, pitch), x == 0, pitch - x, row == last_row, last_word);
      UNROLLED(w, WORDS) {
        const int inside = inside_mask(w - BEFORE, x == 0, pitch - x);
        keys[t][w] = (keys_of(keys[t][w], flip) & inside) | (outside & ~inside);
      }
    }
    if (top < 0 || top + RUN + TAPS_Y - 1 > height) UNROLLED(t, RUN + TAPS_Y - 1) {
      if ((u32)(top + t) >= (u32)height) UNROLLED(w, WORDS) keys[t][w] = outside;
    }
    UNROLLED(pair, RUN / 2) {
      Vector results[2];
      erode_pair(results, keys + 2 * pair, flip);
      UNROLLED(row, 2) {
        const int r = 2 * pair + row;
#if IN_VECTORS
        if (y0 + r < height) *(GLOBAL Vector *)advance(dst + x, y0 + r, pitch) = results[row];
#else
        lines[LANE_Y * VECTORS + r * TEAM_X + LANE_X] = results[row];
#endif
      }
    }
  }
#if !IN_VECTORS
  team_sync();  // a lane stores what others made, so that neighbouring lanes store neighbouring words
  IN_SHARED const int *own_lines = (IN_SHARED const int *)lines + LANE_Y * VECTORS * 4;
  if (frame < frames)
    store_lines(advance(dst + x0, y0, pitch), own_lines, pitch, min(RUN, height - y0), min(16 * TEAM_X, pitch - x0));
#endif
}
