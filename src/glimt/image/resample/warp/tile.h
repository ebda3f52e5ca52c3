// Storing the pixels of a warp's tile, which is TILE_W x TILE_H in each of up to FRAMES frames.
#include "primitives/maths/elementary.h"
#include "primitives/pixels/store.h"

#define PIXEL_BYTES (CHANNELS * (int)sizeof(OUT))

typedef struct {
  GLOBAL OUT *corner;  // in the first frame
  i64 stride;          // values from a frame to the next
  int pitch, width, height;
#if VECTOR == 1
  IN_SHARED OUT *staged;
#endif
} Tile;

// Where `is_in_range`, the value cannot need saturating.
#if OUT_HIGHEST
#define rounded(value, is_in_range) ((is_in_range) ? round_small(value) : to_pixels(value))
#else
#define rounded(value, is_in_range) (value)
#endif

#if VECTOR == 1
// A lane's own stores would be a few bytes each, so the team gathers the tile in SHARED memory.
FUNC void put_pixels(Tile tile, int frame, int x, int y, const float *pixel, bool is_in_range) {
  UNROLLED(c, CHANNELS) tile.staged[((frame * TILE_H + y) * TILE_W + x) * CHANNELS + c] = rounded(pixel[c], is_in_range);
}

#define COPY_OUT(Unit)                                                                                      \
  ROLLED FOR_TEAM(i, frames * TILE_H * (TILE_W * PIXEL_BYTES / (int)sizeof(Unit))) {                        \
    const u32 in_row = TILE_W * PIXEL_BYTES / sizeof(Unit), row = (u32)i / in_row, k = (u32)i % in_row;     \
    GLOBAL Unit *out = (GLOBAL Unit *)(tile.corner + row / TILE_H * tile.stride);                           \
    if (row % TILE_H < tile.height && k * (u32)sizeof(Unit) < bytes)                                        \
      *advance(out + k, row % TILE_H, tile.pitch * (int)sizeof(OUT)) = ((IN_SHARED const Unit *)tile.staged)[i]; \
  }

// In the widest units that the rows' alignment allows.
FUNC void write_tile(Tile tile, int frames) {
  team_sync();
  const u32 bytes = tile.width * PIXEL_BYTES, low_bits = (u32)(u64)tile.corner | tile.pitch * (u32)sizeof(OUT) | bytes;
  if (low_bits % 16 == 0) COPY_OUT(uint4)
  else if (low_bits % 4 == 0) COPY_OUT(u32)
  else COPY_OUT(OUT)
}

#else
FUNC void put_pixels(Tile tile, int frame, int x, int y, const Floats *pixel, bool is_in_range) {
  VECTOR_OF(OUT, 4 * VECTOR) mixed;
#if OUT_HIGHEST == 255
  Ints words = splat_int(0);
  UNROLLED(c, CHANNELS) words |= rounded(pixel[c], is_in_range) << 8 * c;
  const VECTOR_OF(u8, 4 * VECTOR) bytes = __builtin_bit_cast(VECTOR_OF(u8, 4 * VECTOR), words);
  UNROLLED(i, 4 * VECTOR) mixed[i] = bytes[i / CHANNELS % VECTOR * 4 + i % CHANNELS];
#else
  UNROLLED(i, 4 * VECTOR) mixed[i] = rounded(pixel[i % CHANNELS], is_in_range)[i / CHANNELS % VECTOR];
#endif
  OUT *out = tile.corner + frame * tile.stride + (i64)y * tile.pitch + x * CHANNELS;
  __builtin_prefetch(out + 2 * tile.pitch, 1);
  if (__builtin_expect(x + VECTOR <= tile.width, 1)) {
    __builtin_memcpy(out, &mixed, VECTOR * PIXEL_BYTES);
  } else {
    const VECTOR_OF(OUT, 4 * VECTOR) last = mixed;
    __builtin_memcpy(out, &last, (tile.width - x) * PIXEL_BYTES);
  }
}

#define write_tile(tile, frames)
#endif
