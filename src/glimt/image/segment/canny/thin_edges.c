// Canny's first steps, as OpenCV defines them: Sobel's gradient of the strongest channel, with replicated
// borders; its magnitude, L1 or else squared L2; and non-maximum suppression along one of four directions.
// Writes words.h's words: `bits` for the maxima above `low`, and `seeds` for those above `high`.
//
// A team takes TILE_COLUMNS x TILE_ROWS words of frame TILE_Z. Floats hold every step exactly for uint8.
#include "image/segment/labels/words.h"

#define SPAN (TILE_COLUMNS * WORD_BITS + 2)  // columns of magnitudes, with the halo
#define PITCH ((SPAN + VECTOR - 1) / VECTOR * VECTOR | (VECTOR == 1))  // odd on a GPU, so rows start in different banks
#define PIXEL_STEP (PLANAR ? 1 : CHANNELS)
#define TAN_22 (13573.0f / 32768)  // of 22.5 degrees, as OpenCV rounds it

// The gradient's direction.
enum { ACROSS, DOWN, DOWN_RIGHT, DOWN_LEFT };

// VECTOR pixels of one channel from column x on, with the borders replicated.
FUNC Floats load_pixels(GLOBAL const PIXEL *row, int x, int width) {
#if VECTOR > 1
  if (x >= 0 && x + VECTOR + (PIXEL_STEP > 1) <= width) {
    typedef PIXEL Stretch __attribute__((ext_vector_type(VECTOR * (PIXEL_STEP == 3 ? 4 : PIXEL_STEP))));
    typedef PIXEL Picked __attribute__((ext_vector_type(VECTOR)));
    Stretch all;
    Picked picked;
    __builtin_memcpy(&all, row + x * PIXEL_STEP, VECTOR * PIXEL_STEP * sizeof(PIXEL));
    UNROLLED(i, VECTOR) picked[i] = all[i * PIXEL_STEP];
    return to_floats(picked);
  }
#endif
  Floats values;
  for (int i = 0; i < VECTOR; i++) element(values, i) = row[min(max(x + i, 0), width - 1) * PIXEL_STEP];
  return values;
}

// Sobel's two filters along one row.
typedef struct { Floats difference, sum; } Filtered;

FUNC Filtered filter_row(GLOBAL const PIXEL *plane, int x, int y, int width, int height) {
  GLOBAL const PIXEL *row = plane + (i64)min(max(y, 0), height - 1) * width * PIXEL_STEP;
  const Floats left = load_pixels(row, x - 1, width), right = load_pixels(row, x + 1, width);
  const Filtered filtered = {right - left, fma(splat(2), load_pixels(row, x, width), left + right)};
  return filtered;
}

FUNC Ints direction_of(Floats dx, Floats dy) {
  const Ints diagonal = (float_bits(dx) ^ float_bits(dy)) < 0 ? splat_int(DOWN_LEFT) : splat_int(DOWN_RIGHT);
  const Ints steep = fma(fabs(dx), splat(TAN_22 + 2), -fabs(dy)) < 0 ? splat_int(DOWN) : diagonal;
  return fma(fabs(dx), splat(TAN_22), -fabs(dy)) > 0 ? splat_int(ACROSS) : steep;
}

// The neighbour along the gradient, after the pixel if `side` is 1 and before it if -1.
FUNC Floats neighbor_of(IN_SHARED const float *at, Ints direction, int side) {
#if VECTOR == 1
  return at[side * (direction == ACROSS ? 1 : PITCH + (direction == DOWN_RIGHT) - (direction == DOWN_LEFT))];
#else
  const Floats straight = direction == ACROSS ? load_floats(at + side) : load_floats(at + side * PITCH);
  const Floats diagonal = direction == DOWN_RIGHT ? load_floats(at + side * (PITCH + 1)) : load_floats(at + side * (PITCH - 1));
  return direction <= DOWN ? straight : diagonal;
#endif
}

FUNC Word bits_where(Ints condition) {
#if VECTOR == 1
  return condition;
#else
  typedef bool Bits __attribute__((ext_vector_type(VECTOR)));
  const Bits packed = __builtin_convertvector(condition, Bits);
  Word bits = 0;
  __builtin_memcpy(&bits, &packed, sizeof(packed));
  return bits & ((1 << VECTOR) - 1);
#endif
}

KERNEL(thin_edges)(GLOBAL const PIXEL *restrict src, GLOBAL WORD *restrict bits, GLOBAL WORD *restrict seeds,
                   int width, int height, int columns, int is_l2, float low, float high) {
  SHARED float magnitudes[(TILE_ROWS + 2) * PITCH];
  SHARED u8 directions[(TILE_ROWS + 2) * PITCH];
  const int left = TILE_X * TILE_COLUMNS * WORD_BITS, top = TILE_Y * TILE_ROWS;
  const int rows = min(TILE_ROWS, height - top), tile_columns = min(TILE_COLUMNS, columns - TILE_X * TILE_COLUMNS);
  const i64 pixels = (i64)width * height, next_channel = PLANAR ? pixels : 1;
  src += TILE_Z * pixels * CHANNELS;

  // A lane walks down a column.
  FOR_TEAM(i, (tile_columns * WORD_BITS + 1) / VECTOR + 1) {
    const int x = left - 1 + i * VECTOR;
    Filtered above[CHANNELS], middle[CHANNELS];
    UNROLLED(c, CHANNELS) {
      above[c] = filter_row(src + c * next_channel, x, top - 2, width, height);
      middle[c] = filter_row(src + c * next_channel, x, top - 1, width, height);
    }
    _Pragma("unroll 2") for (int row = 0; row < rows + 2; row++) {
      const int y = top - 1 + row;
      Floats magnitude, dx, dy;
      UNROLLED(c, CHANNELS) {
        const Filtered below = filter_row(src + c * next_channel, x, y + 1, width, height);
        const Floats across = fma(splat(2), middle[c].difference, above[c].difference + below.difference);
        const Floats down = below.sum - above[c].sum;
        const Floats size = is_l2 ? fma(across, across, down * down) : fabs(across) + fabs(down);
        if (c == 0) magnitude = size, dx = across, dy = down;
        dx = size > magnitude ? across : dx, dy = size > magnitude ? down : dy;
        magnitude = size > magnitude ? size : magnitude;
        // Member by member: NVIDIA's OpenCL compiler mixes up the channels if whole structs are copied.
        above[c].sum = middle[c].sum, above[c].difference = middle[c].difference;
        middle[c].sum = below.sum, middle[c].difference = below.difference;
      }
      const int end = y >= 0 && y < height ? width : 0;
      magnitude = (x + RAMP >= 0) & (x + RAMP < end) ? magnitude : splat(0);
      store_floats(magnitudes + row * PITCH + i * VECTOR, magnitude);
      store_ints(directions + row * PITCH + i * VECTOR, direction_of(dx, dy));
    }
  }
  team_sync();

  // A lane makes a word, and its neighbours those below it.
  FOR_TEAM(i, TILE_ROWS * tile_columns) {
    const int row = i % TILE_ROWS, column = i / TILE_ROWS;
    if (row >= rows) continue;
    Word weak = 0, strong = 0;
    _Pragma("unroll 4") for (int bit = 0; bit < WORD_BITS; bit += VECTOR) {
      const int at = (row + 1) * PITCH + 1 + column * WORD_BITS + bit;
      const Floats magnitude = load_floats(magnitudes + at);
      const Ints direction = load_ints(directions + at);
      const Floats before = neighbor_of(magnitudes + at, direction, -1), after = neighbor_of(magnitudes + at, direction, 1);
      // Of two equal pixels side by side, the first is kept.
      const Ints beats_next = (magnitude > after) | ((magnitude == after) & (direction <= DOWN));
      const Ints is_peak = (magnitude > low) & (magnitude > before) & beats_next;
      weak |= bits_where(is_peak) << bit;
      strong |= bits_where(is_peak & (magnitude > high)) << bit;
    }
    const i64 index = ((i64)TILE_Z * height + top + row) * columns + TILE_X * TILE_COLUMNS + column;
    bits[index] = weak, seeds[index] = strong;
  }
}
