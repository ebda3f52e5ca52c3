// How split_subtrees.c copies a subtree's points into its leaves. A lane takes one leaf of one array at a time.
typedef struct {
  IN_SHARED const u16 *order;   // the points' places, if it `is_ordered`
  bool is_ordered;
  int first_node, count, bits;  // there are `count` leaves of 2^bits places
  int length;                   // points in all
} Leaves;

typedef struct ALIGNED { u16 at[GROUP]; } GroupPlaces;

FUNC int place_of(const Leaves *leaves, int point) { return leaves->is_ordered ? leaves->order[point] : point; }

// The places of the group that starts at point `first`. Padding repeats the last point.
FUNC void find_places(const Leaves *leaves, int first, int *places) {
  if (leaves->is_ordered && first + GROUP <= leaves->length) {
    const GroupPlaces group = *(IN_SHARED const GroupPlaces *)(leaves->order + first);
    UNROLLED(i, GROUP) places[i] = group.at[i];
  } else {
    UNROLLED(i, GROUP) places[i] = place_of(leaves, min(first + i, leaves->length - 1));
  }
}

// Where a leaf's groups end. An empty leaf has none.
FUNC int end_of(const Leaves *leaves, int leaf) { return leaf << leaves->bits < leaves->length ? (leaf + 1) << leaves->bits : 0; }

// Also finds the leaves' boxes.
FUNC void fill_coordinates(const Leaves *leaves, GLOBAL const Real *points, GLOBAL const Bits *keys, GLOBAL const int *rows,
                           int stride, GLOBAL Group *coordinates, GLOBAL Real *boxes) {
  FOR_TEAM(item, DIM * leaves->count) {
    const int leaf = item / DIM, axis = item % DIM;
    GLOBAL const Bits *along = keys + (i64)axis * stride;
    Bits low = LAST_KEY, high = 0;
    ROLLED for (int first = leaf << leaves->bits; first < end_of(leaves, leaf); first += GROUP) {
      int places[GROUP];
      Group group;
      find_places(leaves, first, places);
      UNROLLED(i, GROUP) {
        const Bits key = along[places[i]];
        low = min(low, key), high = max(high, key), group.at[i] = value_of(key);
      }
      if (low <= ZERO_KEY && high >= ZERO_KEY)  // a key does not tell -0 from +0
        UNROLLED(i, GROUP) if (group.at[i] == 0) group.at[i] = points[(i64)rows[places[i]] * DIM + axis];
      if (first + GROUP > leaves->length) UNROLLED(i, GROUP) if (first + i >= leaves->length) group.at[i] = INFINITE;
      coordinates[first / GROUP * DIM + axis] = group;
    }
    store_extent(boxes, leaves->first_node + leaf, axis, lower_bound(low, high), upper_bound(low, high));
  }
}

// Also finds the lowest index of every node of the subtree. Every lane must call it.
FUNC void fill_indices(const Leaves *leaves, GLOBAL const int *rows, GLOBAL GroupIndices *indices, GLOBAL int *lowest) {
#if TEAM == 1  // nothing has read them yet, and the order jumps about
  for (int i = 0; i < leaves->length; i += 16) __builtin_prefetch(rows + i, 0, 2);
#endif
  FOR_TEAM(leaf, leaves->count) {
    int least = LARGEST_INT;
    ROLLED for (int first = leaf << leaves->bits; first < end_of(leaves, leaf); first += GROUP) {
      int places[GROUP];
      GroupIndices group;
      find_places(leaves, first, places);
      UNROLLED(i, GROUP) least = min(least, group.at[i] = rows[places[i]]);
      indices[first / GROUP] = group;
    }
    lowest[leaves->first_node + leaf] = least;
  }
  for (int first = leaves->first_node / 2, count = leaves->count / 2; count; first /= 2, count /= 2) {
    team_sync_global();
    FOR_TEAM(n, count) lowest[first + n] = min(lowest[2 * (first + n)], lowest[2 * (first + n) + 1]);
  }
}
