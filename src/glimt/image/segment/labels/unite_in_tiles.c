// The first step of labelling on a GPU: finds the components of each tile alone, in team memory.
// A team takes TILE_COLUMNS x TILE_ROWS words of frame TILE_Z, and has a lane for each.
//
// Each run's parent becomes the first run of its component in the tile, or SEEDED. Those first runs are
// the tile's heads: `heads` has a bit for each, by rank. Later steps change only the heads' parents.
//
// Most runs touch only one in the row above. So each starts as the child of the first that it touches,
// pointer jumping shortens those chains, and only the other contacts need a union.
#include "image/segment/labels/contacts.h"
#include "image/segment/labels/sources.h"

// Here a run is numbered lane * NODES + rank. That is odd, so that the lanes use different banks.
#define NODES (RUNS + 1)

#define OWN_FOREST
typedef IN_SHARED int *Forest;
FUNC int parent_of(Forest forest, int node) {
  if (SOURCE != MASK && node == SEEDED) return node;
  return shared_load(forest + node);
}
FUNC int lower_parent(Forest forest, int node, int parent) { return shared_fetch_min(forest + node, parent); }
#include "primitives/union_find/union_find.h"

// Each step is stored at once, so chains that many lanes climb together halve with every step.
FUNC int jump_to_root(Forest forest, int node) {
  int parent = parent_of(forest, node);
  for (int above; (above = parent_of(forest, parent)) != parent; parent = above) shared_min(forest + node, above);
  return parent;
}

KERNEL(unite_in_tiles)(GLOBAL const u8 *restrict src, GLOBAL WORD *restrict bits, GLOBAL int *restrict parents,
                       GLOBAL u32 *restrict heads, int width, int height, int columns, int connectivity) {
  SHARED Word tile[TILE_WORDS];
  SHARED int forest[TILE_WORDS * NODES];
  const int words = columns * height, left = TILE_X * TILE_COLUMNS, top = TILE_Y * TILE_ROWS;
  const int column = left + LANE % TILE_COLUMNS, y = top + LANE / TILE_COLUMNS;
  const int first_node = LANE * NODES, first_above = (LANE - TILE_COLUMNS) * NODES;
  const bool is_inside = column < columns && y < height, has_above = LANE >= TILE_COLUMNS;
  const Word diagonal = connectivity == 8 ? ~(Word)0 : 0;
  heads += (i64)TILE_Z * words, parents += (i64)TILE_Z * words * RUNS;

  Seeded read = {0, 0};
  if (is_inside) read = read_word(src, bits, TILE_Z, column, y, width, height, columns);
  const Word word = read.word;
  const int runs = count_runs(word);
  tile[LANE] = word;
  team_sync();

  const Word above = has_above ? tile[LANE - TILE_COLUMNS] : 0;
  Word contacts = contacts_of(word, above, diagonal);
  int node = first_node;
  for (Word rest = word; rest; node++) {
    const Word run = first_run(rest), own = contacts & (run | run << 1), contact = own & -own;
    const bool has_seed = run & read.seeds;
    const int parent = contact ? first_above + count_bits(starts_of(above) & (2 * contact - 1)) - 1 : node;
    forest[node] = has_seed ? SEEDED : parent;
    if (!has_seed) contacts ^= contact;
    rest ^= run;
  }
  team_sync();

  for (int rank = 0; rank < runs; rank++) jump_to_root(forest, first_node + rank);
  team_sync();  // not needed, but unions are slower on long chains

  // One loop for the seam and the contacts, so that the lanes do not wait for each other twice.
  Pair pair = {-1, -1};
  if (LANE % TILE_COLUMNS) {
    const Word above_left = has_above ? tile[LANE - TILE_COLUMNS - 1] : 0;
    pair = pair_on_seam(tile[LANE - 1], word, above_left, above, first_node, NODES, TILE_COLUMNS * NODES, diagonal);
  }
  while (pair.a >= 0 || contacts) {
    if (pair.a < 0) {
      const int bit = lowest_bit(contacts);
      pair.a = first_node + rank_at(word, bit), pair.b = first_above + rank_at(above, bit);
      contacts &= contacts - 1;
    }
    unite(forest, pair.a, pair.b);
    pair.a = -1;
  }
  team_sync();

  u32 found = 0;
  for (int rank = 0; rank < runs; rank++) {
    const int root = jump_to_root(forest, first_node + rank);
    const u32 lane = (u32)root / NODES, index = (top + lane / TILE_COLUMNS) * columns + left + lane % TILE_COLUMNS;
    parents[rank * words + y * columns + column] = root == SEEDED ? root : (int)(index * RUNS + root - lane * NODES);
    found |= (u32)(root == first_node + rank) << rank;
  }
  if (is_inside) heads[y * columns + column] = found;
}
