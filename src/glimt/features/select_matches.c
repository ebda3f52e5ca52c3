// Merges what the teams of nearest.h found, and tests each row's nearest column. A row that fails gets the
// partner -1. A `ratio` of 0 means no ratio test. A team takes BLOCK rows of pair TILE_Y, and counts
// those that pass. `tile` is the search's TILE.
#include "features/nearest.h"

FUNC float length_of(int distance) { return sqrt(IS_FLOAT ? bits_float(distance) : (float)distance); }

KERNEL(select_matches)(GLOBAL const i64 *restrict row_best, GLOBAL const int *restrict row_second,
                       GLOBAL const i64 *restrict column_best, GLOBAL i64 *restrict partners,
                       GLOBAL int *restrict block_totals, GLOBAL const int *restrict ranges, int most_rows,
                       int most_columns, int row_parts, int column_parts, int tile, float ratio, int cross_check, float max_distance) {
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
    if (ratio > 0.0f) passes = passes && second != NO_DISTANCE && length < ratio * length_of(second);
    if (passes && cross_check) {
      i64 back = NO_NEIGHBOR;
      _Pragma("unroll 16") for (int part = 0; part < row_parts; part++)
        back = min(back, column_best[(i64)part * most_columns + index_of(best)]);
      passes = index_of(back) == row;
    }
    partners[row] = passes ? neighbor(float_bits(length), index_of(best)) : -1;
    if (passes) shared_add(passed, 1);
  }
  team_sync();
  if (LANE == 0) block_totals[(i64)TILE_Y * TILES_X + TILE_X] = passed[0];
}
