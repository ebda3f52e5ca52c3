// A tile of RUN rows, stored column by column. A vector then holds several rows, and sums along them need no shifts.
#include "primitives/pixels/store.h"

#define PARTS (RUN / VECTOR)          // vectors in a column
#define COLUMN (RUN + (VECTOR == 1))  // from one column to the next; odd on a GPU, so that lanes use different banks

// ZIPPED(0) interleaves the first halves of two vectors, and ZIPPED(ZIP / 2) the second halves. AVX2 does so quickly only
// within each 128 bits.
#if VECTOR == 16
#define ZIP 16
#define ZIPPED(h) h, h + 16, h + 1, h + 17, h + 2, h + 18, h + 3, h + 19, h + 4, h + 20, h + 5, h + 21, h + 6, h + 22, h + 7, h + 23
#elif VECTOR == 8
#define ZIP 4
#define ZIPPED(h) h, h + 8, h + 1, h + 9, h + 4, h + 12, h + 5, h + 13
#else
#define ZIP 4
#define ZIPPED(h) h, h + 4, h + 1, h + 5
#endif

// Transposes VECTOR vectors in place. On a GPU that is one value, and nothing to do.
FUNC void transpose(Floats *square) {
#if VECTOR > 1
  // Each round rotates the bits of a value's index by one, within its block of ZIP x ZIP.
  UNROLLED(block, VECTOR / ZIP) UNROLLED(round, __builtin_ctz(ZIP)) {
    Floats zipped[ZIP], *rows = square + block * ZIP;
    UNROLLED(i, ZIP / 2) {
      zipped[2 * i] = __builtin_shufflevector(rows[i], rows[i + ZIP / 2], ZIPPED(0));
      zipped[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + ZIP / 2], ZIPPED(ZIP / 2));
    }
    UNROLLED(i, ZIP) rows[i] = zipped[i];
  }
#endif
#if VECTOR == 8
  UNROLLED(i, 4) {  // the two blocks off the diagonal change places
    const Floats upper = square[i], lower = square[i + 4];
    square[i] = __builtin_shufflevector(upper, lower, 0, 1, 2, 3, 8, 9, 10, 11);
    square[i + 4] = __builtin_shufflevector(upper, lower, 4, 5, 6, 7, 12, 13, 14, 15);
  }
#endif
}

// Fills VECTOR columns from RUN vectors, one for each row. Those are overwritten.
FUNC void fill_columns(IN_SHARED float *columns, Floats *rows) {
  UNROLLED(part, PARTS) {
    transpose(rows + part * VECTOR);
    UNROLLED(k, VECTOR) store_floats(columns + k * COLUMN + part * VECTOR, rows[part * VECTOR + k]);
  }
}

// The team stores the tile as pixels. `tile_h` may exceed RUN.
FUNC void store_tile(GLOBAL OUT *dst, int pitch, IN_SHARED const float *tile, int tile_w, int tile_h) {
  ROLLED FOR_TEAM(i, (tile_w + VECTOR - 1) / VECTOR) {
    Floats rows[RUN];
    UNROLLED(part, PARTS) {
      UNROLLED(k, VECTOR) rows[part * VECTOR + k] = load_floats(tile + (i * VECTOR + k) * COLUMN + part * VECTOR);
      transpose(rows + part * VECTOR);
    }
#define TILE_ROW(y) advance(dst + i * VECTOR, y, pitch * (int)sizeof(OUT))
    if (tile_h >= RUN && (i + 1) * VECTOR <= tile_w) {
      UNROLLED(y, RUN) store_floats(TILE_ROW(y), to_pixels(rows[y]));
    } else {
      UNROLLED(y, RUN) if (y < tile_h) store_some(TILE_ROW(y), rows[y], tile_w - i * VECTOR);
    }
  }
}
