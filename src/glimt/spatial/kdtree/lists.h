// A subtree's sorted lists in a GPU's team memory: lists[axis * TILE + i] is the place of point i along that axis.
// A lane takes ITEMS consecutive entries, which lie within one node. lists.cpu.h has the same functions.
typedef u32 Sum;  // while partitioning, a count of 16 bits for each of two lists
#include "primitives/scan/team_scan.h"
#include "primitives/sort/tile_sort.h"

// The lists and the points' sides replace what sorting them needed.
#define SORTING_WORDS (SPREAD(TILE) + COUNTERS / 2)
#define LIST_WORDS (DIM * TILE / 2 + TILE / 4)
#define ROOM_WORDS (SORTING_WORDS > LIST_WORDS ? SORTING_WORDS : LIST_WORDS)

typedef struct __attribute__((aligned(ITEMS < 8 ? 2 * ITEMS : 16))) { u32 pairs[ITEMS / 2]; } Run;
FUNC int place_in(const Run *run, int i) { return run->pairs[i / 2] >> i % 2 * 16 & 0xffff; }
FUNC IN_SHARED Run *run_of(IN_SHARED u16 *lists, int axis) { return (IN_SHARED Run *)(lists + axis * TILE) + LANE; }

// A radix sort whose items hold 16 bits of a key above its place. Places from `length` on sort last.
FUNC Run sorted_run(IN_SHARED int *items, IN_SHARED Sum *scratch, GLOBAL const Bits *keys, int length) {
  ROLLED for (int shift = 0; shift < 8 * (int)sizeof(Bits); shift += 4) {
    if (shift % 16 == 0) UNROLLED(j, ITEMS) {
      IN_SHARED int *item = items + SPREAD((u32)LANE) + j * SPREAD(TEAM);
      const int place = shift ? *item & 0xffff : j * TEAM + LANE;
      *item = (u32)((place < length ? keys[place] : LAST_KEY) >> shift) << 16 | place;
    }
    team_sync();
    sort_by_nibble(items, (IN_SHARED u16 *)(items + SPREAD(TILE)), scratch, 16 + shift % 16);
  }
  Run run;
  UNROLLED(p, ITEMS / 2) run.pairs[p] = pick_bytes(own_items(items)[2 * p], own_items(items)[2 * p + 1], 0x5410);
  team_sync();  // before the items are overwritten
  return run;
}

FUNC void sort_lists(IN_SHARED int *room, IN_SHARED Sum *scratch, GLOBAL const Bits *keys, int stride, int length, int size) {
  Run runs[DIM] = {{{0}}};  // NVRTC 13.0 confuses them if they start undefined
  ROLLED for (int axis = 0; axis < DIM; axis++) {
    const Run run = sorted_run(room, scratch, keys + (i64)axis * stride, length);
    UNROLLED(a, DIM) if (a == axis) runs[a] = run;  // constant indices keep them in registers
  }
  UNROLLED(axis, DIM) *run_of((IN_SHARED u16 *)room, axis) = runs[axis];
  team_sync();
}

// Within each node of 2^bits entries, moves every list's points to their child, keeping their order.
// The list of the node's `widest` axis is split already.
FUNC void partition_lists(IN_SHARED u16 *lists, IN_SHARED Sum *scratch, IN_SHARED const u8 *widest, int length, int bits) {
  IN_SHARED u8 *sides = (IN_SHARED u8 *)(lists + DIM * TILE);
  const int first = LANE * ITEMS, start = first >> bits << bits, own = start < length ? widest[first >> bits] : 0;
  const Run split = *run_of(lists, own);
  UNROLLED(i, ITEMS) sides[place_in(&split, i)] = (first + i) >> (bits - 1) & 1;
  team_sync();

  UNROLLED(pair, DIM / 2) {
    Run runs[2];
    int axes[2], goes_right[2] = {0, 0};
    UNROLLED(a, 2) if (2 * pair + a < DIM - 1) {
      axes[a] = 2 * pair + a + (2 * pair + a >= own);
      runs[a] = *run_of(lists, axes[a]);
      UNROLLED(i, ITEMS) goes_right[a] |= sides[place_in(runs + a, i)] << i;
    }
    const Sum rights = sum_of_earlier_lanes(scratch, count_bits(goes_right[0]) | count_bits(goes_right[1]) << 16);

    UNROLLED(a, 2) if (2 * pair + a < DIM - 1) {
      const int earlier = (int)(rights >> 16 * a & 0xffff) - start / 2;  // each earlier node sent half its points right
      int left = first - earlier, right = start + (1 << (bits - 1)) + earlier;
      UNROLLED(i, ITEMS) {
        const int side = goes_right[a] >> i & 1;
        lists[axes[a] * TILE + (side ? right : left)] = place_in(runs + a, i);
        right += side, left += 1 - side;
      }
    }
    team_sync();
  }
}
