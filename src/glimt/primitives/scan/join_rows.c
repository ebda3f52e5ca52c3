// Makes one scan of scan_rows.c's rows, by adding the earlier rows' totals to each, and appends the
// grand total. A team takes one row.
KERNEL(join_rows)(GLOBAL i64 *restrict before, GLOBAL const i64 *restrict totals, i64 length,
                  int row_length) {
  SHARED i64 parts[TEAM];
  i64 part = 0, earlier = 0;
  FOR_TEAM(row, TILE_X) part += totals[row];
  parts[LANE] = part;
  team_sync();

  for (int lane = 0; lane < TEAM; lane++) earlier += parts[lane];
  const i64 first = (i64)TILE_X * row_length;
  FOR_TEAM(i, (int)min((i64)row_length, length - first)) before[first + i] += earlier;
  if (LANE == 0 && TILE_X == TILES_X - 1) before[length] = earlier + totals[TILE_X];
}
