// unite_in_tiles.c for the CPU, with the same results. A loop over each word's runs would spend most of its
// time on mispredicted branches. So a row's contacts are first listed, and then united in one long loop.
//
// The tile's runs are numbered from 1 without gaps, and 0 stands for SEEDED.
#include "image/segment/labels/sources.h"

#define AT_ONCE 4  // contacts that are listed whether they exist or not

typedef struct { Word word; int first; } Runs;  // `first` is the number of the word's first run
typedef struct { u16 later, earlier; } Link;

// Appends a link for each of the `contacts`, as in contacts.h. Gives the new end.
FUNC Link *list_links(Link *end, Word contacts, Runs later, Runs earlier) {
  Link *const new_end = end + count_bits(contacts);
  for (; contacts; end += AT_ONCE) {
    UNROLLED(k, AT_ONCE) {
      const Word up_to_contact = contacts ^ (contacts - 1);
      end[k].later = later.first - 1 + count_bits(starts_of(later.word) & up_to_contact);
      end[k].earlier = earlier.first - 1 + count_bits(starts_of(earlier.word) & up_to_contact);
      contacts &= contacts - 1;
    }
  }
  return new_end;
}

FUNC void follow_link(u16 *forest, Link link) {
  int a = forest[link.later], b = forest[forest[link.earlier]];
  // Most runs are new, or already in the other's set.
  if (__builtin_expect(min(a ^ link.later, a ^ b) != 0, 0)) {
    while (forest[a] != a) a = forest[a] = forest[forest[a]];
    while (forest[b] != b) b = forest[b] = forest[forest[b]];
    forest[max(a, b)] = min(a, b);
    b = min(a, b);
  }
  forest[link.later] = b;
}

KERNEL(unite_in_tiles)(GLOBAL const u8 *restrict src, GLOBAL WORD *restrict bits, GLOBAL int *restrict parents,
                       GLOBAL u32 *restrict heads, int width, int height, int columns, int connectivity) {
  SHARED u16 forest[1 + TILE_WORDS * RUNS], places[1 + TILE_WORDS * RUNS];  // a place is word * RUNS + rank, in the tile
  SHARED Link links[TILE_COLUMNS * (WORD_BITS + RUNS + 1) + AT_ONCE];
  const int words = columns * height, left = TILE_X * TILE_COLUMNS, top = TILE_Y * TILE_ROWS;
  const Word diagonal = connectivity == 8 ? ~(Word)0 : 0;
  heads += (i64)TILE_Z * words, parents += (i64)TILE_Z * words * RUNS;

  Runs row_above[TILE_COLUMNS] = {{0}};
  const Runs seeded = {0, 1};
  int end = 1;
  forest[0] = places[0] = 0;
  for (int down = 0; down < min(TILE_ROWS, height - top); down++) {
    Link *last = links;
    Word west = 0, north_west = 0;
    for (int across = 0; across < min(TILE_COLUMNS, columns - left); across++) {
      const Seeded read = read_word(src, bits, TILE_Z, left + across, top + down, width, height, columns);
      const Runs here = {read.word, end}, above = row_above[across];
      const int place = (down * TILE_COLUMNS + across) * RUNS;
      for (int rank = 0; rank < RUNS; rank++) forest[end + rank] = end + rank, places[end + rank] = place + rank;
      end += count_runs(here.word);
      heads[(top + down) * columns + left + across] = 0;

      *last = (Link){here.first, here.first - 1};
      last += here.word & west;
      // Before bit 0 comes the last run of the word to the left, so corners on the seam need nothing more.
      const Word only_here = here.word & ~above.word, only_above = above.word & ~here.word;
      const Word corners = (only_here & (only_above << 1 | (north_west & ~west))) | (only_above & (only_here << 1 | (west & ~north_west)));
      const Word goes_on = west & north_west;
      last = list_links(last, (starts_of(here.word & above.word) & ~goes_on) | (corners & diagonal), here, above);
      if (SOURCE != MASK) last = list_links(last, starts_of(here.word & read.seeds), here, seeded);
      row_above[across] = here;
      west = here.word >> LAST_BIT, north_west = above.word >> LAST_BIT;
    }
    for (const Link *link = links; link < last; link++) follow_link(forest, *link);
  }

  // A parent comes before its children, so one pass flattens the trees.
#define INDEX_OF(place) ((top + (place) / RUNS / TILE_COLUMNS) * columns + left + (place) / RUNS % TILE_COLUMNS)
  for (int run = 1; run < end; run++) {
    const int root = forest[run] = forest[forest[run]];
    const u32 place = places[run], root_place = places[root];
    const int if_seeded = SOURCE == MASK ? 0 : -(root == 0);  // all ones, as SEEDED is
    parents[place % RUNS * words + INDEX_OF(place)] = (INDEX_OF(root_place) * RUNS + root_place % RUNS) | if_seeded;
    if (root == run) heads[INDEX_OF(place)] |= 1u << place % RUNS;
  }
}
