// Lowe's ratio test and the cross-check (mutual nearest neighbours). Merges what the teams of nearest.h found, and
// tests each row's nearest column. A row that fails gets the partner -1. A `ratio` of 0 means no ratio test.
// A team takes BLOCK rows of pair TILE_Y, and counts those that pass.
// `tile` is the search's TILE. The descriptors are needed only if its GROUP is over 1.
#include "features/matching/nearest.h"

FUNC float length_of(int distance) { return sqrt(IS_FLOAT ? bits_float(distance) : (float)distance); }

#if GROUP > 1  // after nearest_mma.cu, and so on CUDA, with its alignment
FUNC int nearest_of_the_rest(const u8 *row, const u8 *b, int nearest, int columns, int length) {
  const int first = nearest / GROUP * GROUP;
  int sums[GROUP] = {0}, least = NO_DISTANCE;
  _Pragma("unroll 4") for (int chunk = 0; chunk < length / 16; chunk++) UNROLLED(k, GROUP) {
    const uint4 p = ((const uint4 *)row)[chunk], q = ((const uint4 *)(b + (i64)min(first + k, columns - 1) * length))[chunk];
    const u32 gaps[4] = {__vabsdiffu4(p.x, q.x), __vabsdiffu4(p.y, q.y), __vabsdiffu4(p.z, q.z), __vabsdiffu4(p.w, q.w)};
    UNROLLED(word, 4) sums[k] = dot_words(sums[k], gaps[word], gaps[word]);
  }
  UNROLLED(k, GROUP) if (first + k != nearest && first + k < columns) least = min(least, sums[k]);
  return least;
}
#endif

KERNEL(select_matches)(GLOBAL const i64 *restrict row_best, GLOBAL const int *restrict row_second,
                       GLOBAL const i64 *restrict column_best, GLOBAL const u8 *restrict a, GLOBAL const u8 *restrict b,
                       GLOBAL i64 *restrict partners,
                       GLOBAL int *restrict block_totals, GLOBAL const int *restrict ranges, int most_rows,
                       int most_columns, int row_parts, int column_parts, int tile, int bytes,
                       float ratio, int cross_check, float max_distance) {
  SHARED int passed[1];
  const Ranges pair = ranges_of(ranges, TILE_Y, most_rows, most_columns);
  row_best += (i64)TILE_Y * column_parts * most_rows, row_second += (i64)TILE_Y * column_parts * most_rows;
  column_best += (i64)TILE_Y * row_parts * most_columns, partners += (i64)TILE_Y * most_rows;
  // Teams beyond a small pair's tiles left nothing.
  row_parts = min(row_parts, (pair.rows + tile - 1) / tile), column_parts = min(column_parts, (pair.columns + tile - 1) / tile);
  if (LANE == 0) passed[0] = 0;
  team_sync();
  FOR_TEAM(i, min(BLOCK, pair.rows - TILE_X * BLOCK)) {
    const int row = TILE_X * BLOCK + i;
    i64 best = NO_NEIGHBOR;
    int second = NO_DISTANCE;
    _Pragma("unroll 16") for (int part = 0; part < column_parts; part++)
      merge_two_nearest(&best, &second, row_best[(i64)part * most_rows + row], row_second[(i64)part * most_rows + row]);

    const float length = length_of(distance_of(best));
    bool passes = distance_of(best) != NO_DISTANCE && length <= max_distance;
    if (ratio > 0.0f && second != NO_DISTANCE) passes = passes && length < ratio * length_of(second);
    if (passes && cross_check) {
      i64 back = NO_NEIGHBOR;
      _Pragma("unroll 16") for (int part = 0; part < row_parts; part++)
        back = min(back, column_best[(i64)part * most_columns + index_of(best)]);
      passes = index_of(back) == row;
    }
#if GROUP > 1
    if (passes && ratio > 0.0f) {
      const u8 *own = a + (i64)(pair.first_row + row) * bytes;
      second = min(second, nearest_of_the_rest(own, b + (i64)pair.first_column * bytes, index_of(best), pair.columns, bytes));
      passes = length < ratio * length_of(second);
    }
#endif
    passes = passes && (ratio == 0.0f || second != NO_DISTANCE);
    partners[row] = passes ? neighbor(float_bits(length), index_of(best)) : -1;
    if (passes) shared_add(passed, 1);
  }
  team_sync();
  if (LANE == 0) block_totals[(i64)TILE_Y * TILES_X + TILE_X] = passed[0];
}
