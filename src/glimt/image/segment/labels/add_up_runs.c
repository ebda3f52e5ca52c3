// Adds each run to its component's area and, unless AREAS_ONLY, to its box and its sums of x and y.
// A frame's components start at firsts[frame]. Each sum is two u32, the low one first.
//
// A large component's runs would all wait for the same atomics, so they are gathered twice. A lane adds
// up a STRIP of rows while the label stays the same. A team, which takes one tile of frame TILE_Z, has
// SLOTS totals in its memory: each belongs to the least of the tile's labels that hash to it.
// runs.h or segments.h comes before this file.

// In the tile's own coordinates, so that the sums fit.
enum { AREA, SUM_X, SUM_Y, LEFT, TOP, RIGHT, BOTTOM, FIELDS };
typedef struct { int of[FIELDS]; } Totals;
typedef struct { GLOBAL int *areas, *boxes; GLOBAL u32 *sums; int left, top; } Results;

FUNC int empty_field(int field) { return field == LEFT || field == TOP ? LARGEST_INT : 0; }

FUNC void add_run(Totals *totals, int x, int y, int length) {
  int *of = totals->of;
  of[AREA] += length;
  of[SUM_X] += length * x + length * (length - 1) / 2;
  of[SUM_Y] += length * y;
  of[LEFT] = min(of[LEFT], x), of[TOP] = min(of[TOP], y);
  of[RIGHT] = max(of[RIGHT], x + length), of[BOTTOM] = max(of[BOTTOM], y + 1);
}

FUNC void add_to_slot(IN_SHARED int *slot, Totals totals) {
  UNROLLED(field, AREAS_ONLY ? 1 : FIELDS) {
    if (field < LEFT) shared_add(slot + field * SLOTS, totals.of[field]);
    else if (field < RIGHT) shared_min(slot + field * SLOTS, totals.of[field]);
    else shared_max(slot + field * SLOTS, totals.of[field]);
  }
}

// OpenCL 1.2 has no 64-bit atomics. The lane whose addition wraps the low half carries.
FUNC void add_wide(GLOBAL u32 *sum, u64 value) {
  const u32 low = (u32)value, before = global_add(sum, low);
  const u32 high = (u32)(value >> 32) + (before + low < low);
  if (high) global_add(sum + 1, high);
}

FUNC void add_to_results(Results results, int label, Totals totals) {
  const i64 at = label - 1;
  global_add(results.areas + at, totals.of[AREA]);
  if (AREAS_ONLY) return;
  global_min(results.boxes + 4 * at, results.left + totals.of[LEFT]);
  global_min(results.boxes + 4 * at + 1, results.top + totals.of[TOP]);
  global_max(results.boxes + 4 * at + 2, results.left + totals.of[RIGHT]);
  global_max(results.boxes + 4 * at + 3, results.top + totals.of[BOTTOM]);
  add_wide(results.sums + 4 * at, totals.of[SUM_X] + (u64)totals.of[AREA] * results.left);
  add_wide(results.sums + 4 * at + 2, totals.of[SUM_Y] + (u64)totals.of[AREA] * results.top);
}

FUNC void hand_in(IN_SHARED int *owners, IN_SHARED int *slots, Results results, int label, Totals totals) {
  if (TEAM == 1 && owners[label % SLOTS] == LARGEST_INT) owners[label % SLOTS] = label;
  if (owners[label % SLOTS] == label) add_to_slot(slots + label % SLOTS, totals);
  else add_to_results(results, label, totals);
}

#define FOR_WORDS_OF_STRIP(strip)                                                                \
  for (int across = strip % TILE_COLUMNS, down = strip / TILE_COLUMNS * STRIP, end = down + STRIP; \
       left + across < columns && down < min(end, height - top); down++)

KERNEL(add_up_runs)(GLOBAL const WORD *restrict bits, GLOBAL const int *restrict parents, GLOBAL const i64 *restrict firsts,
                    GLOBAL int *areas, GLOBAL int *boxes, GLOBAL u32 *sums, int height, int columns) {
  SHARED int owners[SLOTS], slots[FIELDS * SLOTS];
  const int words = columns * height, left = TILE_X * TILE_COLUMNS, top = TILE_Y * TILE_ROWS;
  const i64 first = firsts[TILE_Z], others = AREAS_ONLY ? 0 : 4 * first;
  const Results results = {areas + first, boxes + others, sums + others, left * WORD_BITS, top};
  const Frame frame = frame_of(parents, TILE_Z, height, columns);
  bits += (i64)TILE_Z * words;
  FOR_TEAM(slot, SLOTS) {
    owners[slot] = LARGEST_INT;
    UNROLLED(field, FIELDS) slots[field * SLOTS + slot] = empty_field(field);
  }
  team_sync();

  // A lane that is alone claims the slots as it goes.
  FOR_TEAM(strip, TEAM == 1 ? 0 : TILE_WORDS / STRIP) {
    int label = 0;
    FOR_WORDS_OF_STRIP(strip) {
      int rank = 0;
      for (Word starts = starts_of(bits[(top + down) * columns + left + across]); starts; starts &= starts - 1) {
        const int next = label_of(frame, top + down, left + across, rank++, starts);
        if (next != label) shared_min(owners + next % SLOTS, next);
        label = next;
      }
    }
  }
  team_sync();

  FOR_TEAM(strip, TILE_WORDS / STRIP) {
    int label = 0;
    Totals totals = {{0}};
    FOR_WORDS_OF_STRIP(strip) {
      int rank = 0;
      for (Word rest = bits[(top + down) * columns + left + across]; rest; rank++) {
        const int next = label_of(frame, top + down, left + across, rank, rest);
        if (next != label) {
          if (label) hand_in(owners, slots, results, label, totals);
          UNROLLED(field, FIELDS) totals.of[field] = empty_field(field);
          label = next;
        }
        const Word run = first_run(rest);
        add_run(&totals, across * WORD_BITS + lowest_bit(run), down, count_bits(run));
        rest ^= run;
      }
    }
    if (label) hand_in(owners, slots, results, label, totals);
  }
  team_sync();

  FOR_TEAM(slot, SLOTS) {
    Totals totals;
    UNROLLED(field, FIELDS) totals.of[field] = slots[field * SLOTS + slot];
    if (totals.of[AREA]) add_to_results(results, owners[slot], totals);
  }
}
