// The neighbours of each query that lie at most its radius away: radii[row], or `radius`.
//
//   KEEP is ONLY_COUNT   found[row] gets their number
//   with `offsets`       they all go to `distances` and `found`, from offsets[row] on
//   otherwise            the k nearest go to row `row` of those, padded with infinity and `missing`
//
// Queries are taken in `order`, if there is one. With a `width`, they are the cells of a grid, and
// `queries` lists the centres along x, then y, then z. A team takes TILE queries.
#include "spatial/kdtree/traverse.h"

#define PATCH_X 8  // a warp's cells of a grid form a patch, so that they take similar paths
#define PATCH_Y 4

// The largest squared distance whose root is at most `radius`. The square is within two steps of it.
FUNC Real squared_limit(Real radius) {
  Bits limit = bits_of(min(radius * radius, (Real)LARGEST_REAL));
  UNROLLED(step, 2) limit -= limit && sqrt(real_of(limit)) > radius;
  UNROLLED(step, 2) limit += real_of(limit) < LARGEST_REAL && sqrt(real_of(limit + 1)) <= radius;
  return real_of(limit);
}

// A cell's centre and row, or -1 where a patch overhangs the grid.
FUNC int grid_cell(GLOBAL const Real *centres, int item, int width, int height, Real *query) {
  const int across = (width + PATCH_X - 1) / PATCH_X, down = (height + PATCH_Y - 1) / PATCH_Y;
  const int patch = item / (PATCH_X * PATCH_Y), z = patch / across / down;
  const int x = patch % across * PATCH_X + item % PATCH_X;
  const int y = patch / across % down * PATCH_Y + item / PATCH_X % PATCH_Y;
  if (x >= width || y >= height) return -1;
  UNROLLED(axis, DIM) query[axis] = centres[axis == 0 ? x : axis == 1 ? width + y : width + height + z];
  return (z * height + y) * width + x;
}

#if KEEP != ONLY_COUNT
typedef struct ALIGNED { Real at[4]; } FourReals;
typedef struct ALIGNED { int at[4]; } FourInts;

FUNC Real distance_to(Neighbor n) { return index_of(n) == LARGEST_INT ? INFINITE : sqrt(squared_of(n)); }
FUNC int index_or(Neighbor n, int missing) { return index_of(n) == LARGEST_INT ? missing : index_of(n); }

// Each lane writes to a row of its own, so wide stores save a GPU most of its transactions.
FUNC void write_four(GLOBAL Real *distances, GLOBAL int *found, const Neighbor *four, int missing) {
  FourReals reals;
  FourInts ints;
  UNROLLED(j, 4) reals.at[j] = distance_to(four[j]), ints.at[j] = index_or(four[j], missing);
  *(GLOBAL FourReals *)distances = reals;
  *(GLOBAL FourInts *)found = ints;
}

FUNC void write_row(ResultSet *results, GLOBAL Real *distances, GLOBAL int *found, int missing) {
  const int k = results->k;
#if KEEP == IN_REGISTERS
  if (SLOTS % 4 == 0 && k == SLOTS) {
    UNROLLED(i, SLOTS / 4) write_four(distances + 4 * i, found + 4 * i, results->list + 4 * i, missing);
    return;
  }
  UNROLLED(i, SLOTS) if (i >= SLOTS - k) {
    distances[i - SLOTS + k] = distance_to(results->list[i]);
    found[i - SLOTS + k] = index_or(results->list[i], missing);
  }
#else
  finish(results);
  const Neighbor none = neighbor(0, LARGEST_INT);
  int i = 0;
  for (; KEEP == IN_TEAM_MEMORY && k % 4 == 0 && i < k; i += 4) {
    Neighbor four[4];
    UNROLLED(j, 4) four[j] = i + j < results->size ? get(results, i + j) : none;
    write_four(distances + i, found + i, four, missing);
  }
  for (; i < k; i++) {
    const Neighbor n = i < results->size ? get(results, i) : none;
    distances[i] = distance_to(n), found[i] = index_or(n, missing);
  }
#endif
}
#endif

KERNEL(search)(GLOBAL const REAL *restrict coordinates, GLOBAL const int *restrict indices,
               GLOBAL const REAL *restrict boxes, GLOBAL const int *restrict lowest, int count,
               int depth, int leaf_bits, int missing, GLOBAL const REAL *restrict queries,
               GLOBAL const int *restrict order, int items, int width, int height,
               GLOBAL const REAL *restrict radii, REAL radius, int k,
               GLOBAL const i64 *restrict offsets, GLOBAL REAL *distances, GLOBAL int *found) {
#if KEEP == IN_TEAM_MEMORY
  SHARED Neighbor heaps[SLOTS * TEAM];
#endif
  const Tree tree = {(GLOBAL const Group *)coordinates, (GLOBAL const GroupIndices *)indices,
                     (GLOBAL const Extents *)boxes, lowest, count, depth, leaf_bits};
  const int length = min(TILE, items - TILE_X * TILE);
  FOR_TEAM_UP_TO(j, length, TILE) {
    const int item = TILE_X * TILE + j;
    Real query[DIM];
    const int row = width ? grid_cell(queries, item, width, height, query) : order ? order[item] : item;
    if (row < 0) continue;
    if (!width) UNROLLED(axis, DIM) query[axis] = queries[(i64)row * DIM + axis];
    const Real reach = radii ? radii[row] : radius;
    const i64 first = offsets ? offsets[row] : (i64)row * k;

    ResultSet results;
    start(&results, offsets ? (int)(offsets[row + 1] - first) : k, squared_limit(reach));
#if KEEP == IN_TEAM_MEMORY
    results.column = heaps + LANE;
#elif KEEP == IN_RESULT
    results.squared = distances + first, results.indices = found + first;
#endif
    bool answerable = count > 0 && results.k > 0 && reach >= 0;
    UNROLLED(axis, DIM) answerable &= fabs(query[axis]) <= LARGEST_REAL;
    if (answerable) traverse(&tree, &results, query);
#if KEEP == ONLY_COUNT
    found[row] = results.size;
#else
    write_row(&results, distances + first, found + first, missing);
#endif
  }
}
