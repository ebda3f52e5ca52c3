// The brute-force search of nearest.h, on descriptors from pack_descriptors.c. A float distance is a chain of fma over
// the differences, in order; one that is not finite counts as none.
// For each tile, a lane works out ROWS x (COLUMNS * VECTOR) distances at a time into shared memory.
// Then each row and each column of the tile is scanned by one lane.
#include "features/matching/nearest.h"

#define PITCH (TILE + (VECTOR == 1))  // a GPU's lanes then scan rows in different banks
#define SPREAD (TILE / COLUMNS)       // between one lane's columns

FUNC void measure(IN_SHARED int *distances, GLOBAL const int *a, GLOBAL const int *b, GLOBAL const int *a_norms,
                  GLOBAL const int *b_norms, int word_count, int columns_left) {
#if IS_FLOAT
  Floats sums[ROWS][COLUMNS];
#else
  Ints sums[ROWS][COLUMNS];
#endif
  UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) sums[r][c] = 0;
  _Pragma("unroll 2") for (int w = 0; w < word_count; w++, a += TILE, b += TILE) UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) {
#if IS_FLOAT
    const Floats difference = bits_float(a[r]) - bits_float(load_ints(b + c * SPREAD));
    sums[r][c] = fma(difference, difference, sums[r][c]);
#else
    sums[r][c] = dot_words(sums[r][c], a[r], load_ints(b + c * SPREAD));
#endif
  }
  UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) {
#if IS_FLOAT
    const Ints distance = sums[r][c] <= 3.40282347e38f ? float_bits(sums[r][c]) : splat_int(NO_DISTANCE);
#else
    const Ints distance = (a_norms[r] - sums[r][c]) + (load_ints(b_norms + c * SPREAD) - sums[r][c]);
#endif
    store_ints(distances + r * PITCH + c * SPREAD, c * SPREAD + RAMP < columns_left ? distance : splat_int(NO_DISTANCE));
  }
}

// Columns come in rising order, so a tie never displaces the best.
FUNC void scan_row(GLOBAL i64 *best_out, GLOBAL int *second_out, IN_SHARED const int *distances, int first_column, bool is_first) {
  const i64 known = is_first ? NO_NEIGHBOR : *best_out;
  int best = distance_of(known), index = index_of(known), second = is_first ? NO_DISTANCE : *second_out;
  for (int i = 0; i < TILE; i += VECTOR) {
    if (VECTOR > 1 && !any_of(load_ints(distances + i) < second)) continue;
    for (int k = i; k < i + VECTOR; k++) {
      second = min(second, max(best, distances[k]));
      index = distances[k] < best ? first_column + k : index;
      best = min(best, distances[k]);
    }
  }
  *best_out = neighbor(best, index), *second_out = second;
}

FUNC void scan_columns(GLOBAL i64 *best_out, IN_SHARED const int *distances, int first_row, int rows, int count, bool is_first) {
  Ints best = splat_int(NO_DISTANCE), index = splat_int(0);
  for (int j = 0; j < rows; j++) {
    const Ints distance = load_ints(distances + j * PITCH);
    index = distance < best ? splat_int(first_row + j) : index;
    best = min(best, distance);
  }
  for (int k = 0; k < min(VECTOR, count); k++)
    best_out[k] = min(is_first ? NO_NEIGHBOR : best_out[k], neighbor(element(best, k), element(index, k)));
}

KERNEL(nearest)(GLOBAL const int *restrict a, GLOBAL const int *restrict a_norms, GLOBAL const int *restrict b,
                GLOBAL const int *restrict b_norms, GLOBAL i64 *restrict row_best, GLOBAL int *restrict row_second,
                GLOBAL i64 *restrict column_best, GLOBAL const int *restrict ranges, int most_rows, int most_columns,
                int word_count, int row_parts) {
  SHARED int distances[TILE * PITCH];
  const Ranges pair = ranges_of(ranges, TILE_Z, most_rows, most_columns);
  const int rows = pair.rows, columns = pair.columns;
  const i64 own_rows = ((i64)TILE_Z * TILES_X + TILE_X) * most_rows;
  row_best += own_rows, row_second += own_rows, column_best += ((i64)TILE_Z * row_parts + TILE_Y) * most_columns;
  a += (i64)pair.first_row * word_count, a_norms += pair.first_row;
  b += (i64)pair.first_column * word_count, b_norms += pair.first_column;
  for (int y0 = TILE_Y * TILE; y0 < rows; y0 += row_parts * TILE)
    for (int x0 = TILE_X * TILE; x0 < columns; x0 += TILES_X * TILE) {
      FOR_X(i, SPREAD / VECTOR) FOR_Y(j, TILE / ROWS) {
        const int x = i * VECTOR, y = j * ROWS;
        measure(distances + y * PITCH + x, a + (i64)y0 * word_count + y, b + (i64)x0 * word_count + x,
                a_norms + y0 + y, b_norms + x0 + x, word_count, columns - x0 - x);
      }
      team_sync();
      FOR_TEAM(task, TILE + TILE / VECTOR) {
        const int x = (task - TILE) * VECTOR;
        if (task >= TILE)
          scan_columns(column_best + x0 + x, distances + x, y0, min(TILE, rows - y0), columns - x0 - x, y0 == TILE_Y * TILE);
        else if (y0 + task < rows)
          scan_row(row_best + y0 + task, row_second + y0 + task, distances + task * PITCH, x0, x0 == TILE_X * TILE);
      }
      team_sync();  // before the next tile overwrites this one
    }
}
