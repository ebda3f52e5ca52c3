// What the three steps of an upper level share. The level's nodes have 2^bits places, and are numbered from
// `first_node`. Each is cut across its widest axis, so that its left child is full if it can be.
//
// A level before the root's has only node 0. All its points go left, to the root, but for any that it `drops`.
typedef int Sum;
#include "primitives/scan/team_scan.h"
#include "spatial/kdtree/keys.h"

#define BINS (1 << BIN_BITS)
#if TEAM == 1 || (defined(__OPENCL_VERSION__) && !NVIDIA_GENERATION)  // PoCL 3.1 miscompiles the unrolled loops
#define IN_FLIGHT
#else
#define IN_FLIGHT _Pragma("unroll 8")  // a loop whose loads should overlap
#endif

#if TEAM == 1
#define KEYS (4 * VECTOR / (int)sizeof(Bits))
typedef Bits Keys __attribute__((ext_vector_type(KEYS), aligned(1)));
#else
typedef struct ALIGNED { Bits at[GROUP]; } GroupKeys;
#endif

// Points with a higher key go right of it, and those with this key from the place or index `tied_from` on.
typedef struct { KEY key; int tied_from; } Pivot;

FUNC Pivot pivot_at(Bits key, int tied_from) {
  const Pivot pivot = {key, tied_from};
  return pivot;
}

FUNC bool goes_right(Bits key, int place, Pivot pivot) {
  return (key > pivot.key) | ((key == pivot.key) & (place >= pivot.tied_from));
}

typedef struct {
  KEY low;                // the node's keys along `axis` lie from here up to `low` + (BINS << shift)
  KEY bin_low, bin_high;  // bounds on the keys in the median's bin
  KEY median;
  int tied_from;          // the place from which keys that equal the median go right
  int axis, shift;
  int candidates;         // points in the median's bin
  int rank;               // the median's among them
} Cut;

// The least shift that brings 0 to `range` below BINS.
FUNC int shift_for(Bits range) {
  int shift = 0;
  for (int step = 16 << IS_DOUBLE; step; step /= 2) shift += range / BINS >> shift >> (step - 1) ? step : 0;
  return shift;
}

#if TEAM == 1
#include "spatial/kdtree/bins.cpu.h"
#else
#include "spatial/kdtree/bins.h"
#endif

// The boxes of two children: at[side][axis] holds the lowest key, and the complement of the highest.
// So all are minima.
#define BOUNDS (4 * DIM)
typedef struct { Bits at[BOUNDS]; } Bounds;
#define BOUND(side, axis, is_high) (((side) * DIM + (axis)) * 2 + (is_high))

FUNC Bounds no_bounds(void) {
  Bounds bounds;
  UNROLLED(b, BOUNDS) bounds.at[b] = LAST_KEY;
  return bounds;
}

FUNC void widen(Bounds *bounds, int axis, Bits key, bool is_left, bool is_right) {
  UNROLLED(side, 2) UNROLLED(is_high, 2) {
    const int b = BOUND(side, axis, is_high);
    const Bits unless = (side ? is_right : is_left) ? 0 : LAST_KEY;
    bounds->at[b] = min(bounds->at[b], (is_high ? ~key : key) | unless);
  }
}

// The team's bounds are kept as their high words, then their low ones, since atomics take 32 bits.
FUNC void clear_bounds(IN_SHARED u32 *words) { FOR_TEAM(w, 2 * BOUNDS) words[w] = ~0u; }

// Every lane must call it, with a barrier since clear_bounds.
FUNC void join_bounds(IN_SHARED u32 *words, const Bounds *mine) {
  UNROLLED(b, BOUNDS) shared_min(words + b, (u32)(mine->at[b] >> 32 * IS_DOUBLE));
  team_sync();
#if IS_DOUBLE
  UNROLLED(b, BOUNDS) shared_min(words + BOUNDS + b, mine->at[b] >> 32 == words[b] ? (u32)mine->at[b] : ~0u);
  team_sync();
#endif
}

FUNC Bits joined_bound(IN_SHARED const u32 *words, int b) {
  return (Bits)words[b] << 32 * IS_DOUBLE | (IS_DOUBLE ? words[BOUNDS + b] : 0);
}

// A lane's share of a histogram is LANE_BINS consecutive bins.
#define LANE_BINS (BINS / TEAM)
typedef struct __attribute__((aligned(LANE_BINS < 4 ? 4 * LANE_BINS : 16))) { int at[LANE_BINS]; } LaneBins;

// found[0] gets the bin of the key of this rank, if there is one, and found[1] its rank within that bin.
// Every lane must call it.
FUNC void find_rank(IN_SHARED int *found, IN_SHARED Sum *scratch, const LaneBins *bins, int rank) {
  int mine = 0;
  for (int b = 0; b < LANE_BINS; b++) mine += bins->at[b];
  rank -= sum_of_earlier_lanes(scratch, mine);
  for (int b = 0; b < LANE_BINS; b++) {
    if (rank >= 0 && rank < bins->at[b]) found[0] = LANE * LANE_BINS + b, found[1] = rank;
    rank -= bins->at[b];
  }
  team_sync();
}
