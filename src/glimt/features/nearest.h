// What the search for nearest descriptors leaves for select_matches.c.
//
// Rows are a's descriptors and columns b's. The distance matrix is never stored: it is cut into TILE x
// TILE tiles, and team (x, y) visits every TILES_X-th from the x-th across, and every row_parts-th from
// the y-th down. It keeps, for its own tiles alone,
//
//   row_best[x][row], row_second[x][row]   the nearest column, and the distance of the next nearest
//   column_best[y][column]                 the nearest row
//
// Distances are squared. Those of floats are held as their bits, which order in the same way.

#define NO_DISTANCE LARGEST_INT
#define NO_NEIGHBOR ((i64)NO_DISTANCE << 32)

// The lower of two neighbours is the nearer, or on a tie the one with the lower index.
FUNC i64 neighbor(int distance, int index) { return (i64)distance << 32 | index; }
FUNC int distance_of(i64 found) { return (int)(found >> 32); }
FUNC int index_of(i64 found) { return (int)found; }

FUNC void merge_two_nearest(i64 *best, int *second, i64 other_best, int other_second) {
  *second = min(min(*second, other_second), distance_of(max(*best, other_best)));
  *best = min(*best, other_best);
}
