// Filling a tile with the keys of ROWS rows, from byte x0 - REACH to x0 + tile_w + REACH of each. A row of the tile has
// SPAN bytes, and byte x0 lies MARGIN bytes into it. `rows` holds border_index of each; `outside` is a word of keys.
#include "primitives/pixels/packs.h"
#include "primitives/pixels/border.h"

#define CHUNK (VECTOR == 1 ? 16 : PACK)
#define MARGIN ((REACH + CHUNK - 1) / CHUNK * CHUNK)
#define SPAN (TILE_W + 2 * MARGIN)

typedef struct { int start, end; } Bytes;

// Each of these copies what wide loads can reach of a row, and returns which bytes those are.
#if VECTOR == 1
FUNC Bytes copy_aligned(IN_SHARED int *tile, GLOBAL const u8 *src, IN_SHARED const int *rows, int x0, int pitch, int outside, int flip) {
  enum { ACROSS = SPAN / CHUNK, LOADS = (ROWS * ACROSS + TEAM - 1) / TEAM };
  int4 chunks[LOADS];  // all loads start before the first is needed
  UNROLLED(n, LOADS) {
    const u32 k = min(n * TEAM + LANE, ROWS * ACROSS - 1);
    const int x = max(0, min(x0 - MARGIN + (int)(k % ACROSS) * CHUNK, pitch - CHUNK));
    chunks[n] = *(GLOBAL const int4 *)advance(src + x, max(rows[k / ACROSS], 0), pitch);
  }
  UNROLLED(n, LOADS) {
    const u32 k = n * TEAM + LANE;
    if (k >= ROWS * ACROSS) continue;
    int4 keys = chunks[n];
    keys.x = keys_of(keys.x, flip), keys.y = keys_of(keys.y, flip), keys.z = keys_of(keys.z, flip), keys.w = keys_of(keys.w, flip);
    if (USES_CVAL && rows[k / ACROSS] < 0) keys.x = outside, keys.y = outside, keys.z = outside, keys.w = outside;
    ((IN_SHARED int4 *)tile)[k] = keys;
  }
  const Bytes copied = {0, pitch};
  return copied;
}

// A chunk comes from the five aligned words that it straddles. They must lie within its row, unless it `may_overrun`
// into those that follow.
FUNC Bytes copy_unaligned(IN_SHARED int *tile, GLOBAL const u8 *src, IN_SHARED const int *rows, int x0, int pitch, int outside,
                          int flip, bool may_overrun) {
  enum { ACROSS = SPAN / CHUNK, LOADS = (ROWS * ACROSS + TEAM - 1) / TEAM };
  const Bytes copied = {may_overrun ? 0 : CHUNK, may_overrun ? pitch : max(CHUNK, (pitch - 4) / CHUNK * CHUNK)};
  if (copied.start == copied.end) return copied;
  int words[LOADS][5], shifts[LOADS];
  UNROLLED(n, LOADS) {
    const u32 k = min(n * TEAM + LANE, ROWS * ACROSS - 1);
    const int x = max(copied.start, min(x0 - MARGIN + (int)(k % ACROSS) * CHUNK, (copied.end - 1) / CHUNK * CHUNK));
    GLOBAL const u8 *first = advance(src + x, max(rows[k / ACROSS], 0), pitch);
    shifts[n] = (int)((u64)first % 4);
    UNROLLED(w, 5) words[n][w] = ((GLOBAL const int *)(first - shifts[n]))[w];
  }
  UNROLLED(n, LOADS) {
    const u32 k = n * TEAM + LANE;
    if (k >= ROWS * ACROSS) continue;
    int4 keys;
#define KEYS(w) (USES_CVAL && rows[k / ACROSS] < 0 ? outside : keys_of(bytes_from(words[n][w], words[n][w + 1], shifts[n]), flip))
    keys.x = KEYS(0), keys.y = KEYS(1), keys.z = KEYS(2), keys.w = KEYS(3);
    ((IN_SHARED int4 *)tile)[k] = keys;
  }
  return copied;
}
#else
FUNC Bytes copy_rows(int *tile, const u8 *src, const int *rows, int count, int x0, int pitch, int outside, int flip) {
  const int start = max(0, x0 - MARGIN), end = min(pitch, x0 + TILE_W + MARGIN);
  if (end - start < PACK) return (Bytes){0, 0};
  for (int t = 0; t < count; t++) for (int next = start; next < end; next += PACK) {
    const int x = min(next, end - PACK);  // the last pack moves back to end with the row
    const Ints keys = keys_of(load_ints((const int *)advance(src + x, max(rows[t], 0), pitch)), flip);
    store_ints((int *)((u8 *)tile + t * SPAN + MARGIN + x - x0), USES_CVAL && rows[t] < 0 ? splat_int(outside) : keys);
  }
  return (Bytes){0, pitch};
}
#endif

// Puts the key of one `column` of the image, which may be -1, at byte x of the tile's row t.
FUNC void copy_key(IN_SHARED int *tile, GLOBAL const u8 *src, int row, int column, int pitch, int t, int x, int outside, int flip) {
  int key = outside;
  if ((column | row) >= 0) {
    const UNIT pixel = ((GLOBAL const UNIT *)advance(src, row, pitch))[column];
    key = element(keys_of(splat_int((int)pixel), flip), 0);
  }
  ((IN_SHARED UNIT *)tile)[(t * SPAN + MARGIN + x) / SIZE] = (UNIT)key;
}

// The CPU fills only `count` rows. Ends with a barrier.
FUNC void fill_tile(IN_SHARED int *tile, GLOBAL const u8 *src, IN_SHARED const int *rows, int count, int x0, int tile_w, int width,
                    int mode, int outside, int flip, bool may_overrun) {
  const int pitch = width * CHANNELS * SIZE;
#if VECTOR == 1
  const bool is_aligned = ((u64)src | pitch) % CHUNK == 0;
  const Bytes copied = is_aligned ? copy_aligned(tile, src, rows, x0, pitch, outside, flip)
                                  : copy_unaligned(tile, src, rows, x0, pitch, outside, flip, may_overrun);
  team_sync();  // what follows overwrites the junk that these copies leave beside the image
#else
  const Bytes copied = copy_rows(tile, src, rows, count, x0, pitch, outside, flip);
#endif

  const int start = x0 - REACH, end = x0 + tile_w + REACH;
  const int before = max(0, min(copied.start, end) - start), after = max(0, end - max(copied.end, start));
  const int shares = VECTOR == 1 ? ROWS : 1;  // of a column: a GPU's lanes take one key each
  ROLLED FOR_TEAM(k, (before + after) / SIZE * shares) {
    const int nth = k / shares * SIZE, x = nth < before ? start + nth : end - after + nth - before;
    const int column = border_element(x / SIZE, width, CHANNELS, mode);
    for (int n = 0; n < (VECTOR == 1 ? 1 : count); n++) {
      const int t = k % shares + n;
      copy_key(tile, src, rows[t], column, pitch, t, x - x0, outside, flip);
    }
  }
  team_sync();
}
