// The results of the brute-force search for nearest descriptors, as select_matches.c reads them.
//
// Rows are a's descriptors and columns b's. The distance matrix is never stored: it is cut into TILE x
// TILE tiles, and team (x, y) visits every TILES_X-th from the x-th across, and every row_parts-th from
// the y-th down. It keeps, for its own tiles alone,
//
//   row_best[x][row], row_second[x][row]   the nearest column, and the distance of the next nearest
//   column_best[y][column]                 the nearest row
//
// A search may leave out of row_second the other columns in the nearest's aligned GROUP. select_matches.c
// then measures those, but only for the few rows that pass its other tests.
// Each pair of sets has such arrays of its own, sized for the largest sets. The search takes pair TILE_Z.
// Distances are squared. Those of floats are held as their bits, which order in the same way.

#define NO_DISTANCE LARGEST_INT
#define NO_NEIGHBOR ((i64)NO_DISTANCE << 32)

// Where a pair's two sets start, and their sizes. A lone pair needs no table.
typedef struct { int first_row, rows, first_column, columns; } Ranges;

FUNC Ranges ranges_of(GLOBAL const int *table, int pair, int most_rows, int most_columns) {
  Ranges found = {0, most_rows, 0, most_columns};
  if (table) {
    table += 4 * (i64)pair;
    found.first_row = table[0], found.rows = table[1], found.first_column = table[2], found.columns = table[3];
  }
  return found;
}

// The lower of two neighbours is the nearer, or on a tie the one with the lower index.
FUNC i64 neighbor(int distance, int index) { return (i64)distance << 32 | index; }
FUNC int distance_of(i64 found) { return (int)(found >> 32); }
FUNC int index_of(i64 found) { return (int)found; }

FUNC void merge_two_nearest(i64 *best, int *second, i64 other_best, int other_second) {
  *second = min(min(*second, other_second), distance_of(max(*best, other_best)));
  *best = min(*best, other_best);
}
