// The first step of labelling: finds the components of each tile alone, in team memory.
// A team takes TILE_COLUMNS x TILE_ROWS words of frame TILE_Z, and a lane one word.
//
// Each run's parent becomes the first run of its component in the tile, or SEEDED. Those first runs are
// the tile's heads: `heads` has a bit for each, by rank. Later steps change only the heads' parents.
#include "image/segment/labels/contacts.h"
#include "image/segment/labels/sources.h"

#define OWN_FOREST
typedef IN_SHARED int *Forest;
FUNC int parent_of(Forest forest, int node) {
  if (SOURCE != MASK && node == SEEDED) return node;
  return shared_load(forest + entry_of(node, TILE_WORDS));
}
FUNC int lower_parent(Forest forest, int node, int parent) {
  return shared_fetch_min(forest + entry_of(node, TILE_WORDS), parent);
}
#include "primitives/union_find/union_find.h"

KERNEL(unite_in_tiles)(GLOBAL const u8 *restrict src, GLOBAL WORD *restrict bits, GLOBAL int *restrict parents,
                       GLOBAL u32 *restrict heads, int width, int height, int columns, int connectivity) {
  SHARED Word tile[TILE_WORDS];
  SHARED int forest[TILE_WORDS * RUNS];
  const int words = columns * height, left = TILE_X * TILE_COLUMNS, top = TILE_Y * TILE_ROWS;
  const Word diagonal = connectivity == 8 ? ~(Word)0 : 0;
  heads += (i64)TILE_Z * words, parents += (i64)TILE_Z * words * RUNS;

  FOR_TEAM_UP_TO(i, TILE_WORDS, TILE_WORDS) {
    const int column = left + i % TILE_COLUMNS, y = top + i / TILE_COLUMNS;
    Seeded read = {0, 0};
    if (column < columns && y < height) read = read_word(src, bits, TILE_Z, column, y, width, height, columns);
    Word word = read.word;
    tile[i] = word;
    for (int rank = 0; word; rank++) {
      const Word run = first_run(word);
      forest[rank * TILE_WORDS + i] = run & read.seeds ? SEEDED : i * RUNS + rank;
      word ^= run;
    }
  }
  team_sync();
#if DIRECT >= 2
  if (SOURCE == MASK) FOR_TEAM_UP_TO(i, TILE_WORDS, TILE_WORDS) {
    const Word word = tile[i], above = i >= TILE_COLUMNS ? tile[i - TILE_COLUMNS] : 0;
    int linked = -1;
    for (Word contacts = contacts_of(word, above, diagonal); contacts; contacts &= contacts - 1) {
      const int bit = lowest_bit(contacts), rank = rank_at(word, bit);
      if (rank != linked) forest[rank * TILE_WORDS + i] = (i - TILE_COLUMNS) * RUNS + rank_at(above, bit);
      linked = rank;
    }
  }
  team_sync();
#endif
#if DIRECT == 3
  FOR_TEAM_UP_TO(i, TILE_WORDS, TILE_WORDS) {
    const int runs = count_runs(tile[i]);
    for (int rank = 0; rank < runs; rank++) {
      volatile IN_SHARED int *mine = forest + rank * TILE_WORDS + i;
      for (int parent = *mine, above; (above = parent_of(forest, parent)) != parent; parent = above) *mine = above;
    }
  }
  team_sync();
#endif

  FOR_TEAM_UP_TO(i, TILE_WORDS, TILE_WORDS) {
    const bool has_above = i >= TILE_COLUMNS;
    const Word word = tile[i], above = has_above ? tile[i - TILE_COLUMNS] : 0;
    int linked = -1;
    for (Word contacts = contacts_of(word, above, diagonal); contacts; contacts &= contacts - 1) {
      const int bit = lowest_bit(contacts);
      const int run = i * RUNS + rank_at(word, bit), other = (i - TILE_COLUMNS) * RUNS + rank_at(above, bit);
#if DIRECT >= 2
      if (run != linked && SOURCE == MASK) {
        linked = run;
        continue;
      }
      unite(forest, run, other);
#elif DIRECT
      const int before = lower_parent(forest, run, other);
      if (before != run) unite(forest, before, other);
#else
      unite(forest, run, other);
#endif
    }
    if (i % TILE_COLUMNS) {
      const Word above_left = has_above ? tile[i - TILE_COLUMNS - 1] : 0;
      const Pair pair = pair_on_seam(tile[i - 1], word, above_left, above, i, TILE_COLUMNS, diagonal);
      if (pair.a >= 0) unite(forest, pair.a, pair.b);
    }
  }
  team_sync();

  FOR_TEAM_UP_TO(i, TILE_WORDS, TILE_WORDS) {
    const int column = left + i % TILE_COLUMNS, y = top + i / TILE_COLUMNS, runs = count_runs(tile[i]);
    u32 found = 0;
    for (int rank = 0; rank < runs; rank++) {
      const int root = root_of(forest, i * RUNS + rank);
      const u32 in_tile = (u32)root / RUNS;
      const u32 in_frame = (top + in_tile / TILE_COLUMNS) * columns + left + in_tile % TILE_COLUMNS;
      parents[rank * words + y * columns + column] = root == SEEDED ? root : (int)(in_frame * RUNS + (u32)root % RUNS);
      found |= (u32)(root == i * RUNS + rank) << rank;
    }
    if (column < columns && y < height) heads[y * columns + column] = found;
  }
}
