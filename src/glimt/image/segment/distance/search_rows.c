// The last step of the distance transform. With g the distance along each column, pixel x's squared
// distance is the least (x - c)^2 + g(c)^2 over the columns c. A team takes row TILE_X of frame TILE_Y.
//
// The best column never moves left as x moves right. So it is searched for only at every GROUP'th pixel,
// and the pixels between two of those try just the columns between their two. All of a group try the same
// ones, so lanes do not diverge, and a row's total is the same whatever the mask.
//
// The row has at most CAPACITY pixels, and the frame's diagonal is under FAR, so that all fits an int.
#include "image/segment/distance/bands.h"
#include "image/segment/distance/square_root.h"

#define BLOCK 16  // columns that the search accepts or skips together

// Column c costs costs[c] - 2xc, which is the squared distance less x^2.
typedef struct { IN_SHARED int *costs, *block_floors; int blocks; } Row;

FUNC Ints square(Ints v) { return v * v; }

FUNC int least_of(Ints values) {
  int least = element(values, 0);
  UNROLLED(i, VECTOR) least = min(least, element(values, i));
  return least;
}

// Unrolling more would take the registers of other teams.
#define FOR_PARTS(i) _Pragma("unroll 4") for (int i = 0; i < BLOCK / VECTOR; i++)

// A block's part `i`. Lanes start at different parts, and so in different banks.
FUNC int part_of(int block, int i) { return block * BLOCK + ((i + LANE / 2) * VECTOR & (BLOCK - 1)); }

FUNC Ints squared_distances(Row row, int first, int x) { return load_ints(row.costs + first) + x * (x - 2 * (first + RAMP)); }

FUNC int least_in_block(Row row, int block, int x) {
  Ints least = splat_int(LARGEST_INT);
  FOR_PARTS(i) least = min(least, squared_distances(row, part_of(block, i), x));
  return least_of(least);
}

// No column of the block is nearer to x than this.
FUNC int floor_of_block(Row row, int block, int x) {
  const int gap = max(max(block * BLOCK - x, x - (block * BLOCK + BLOCK - 1)), 0);
  return gap * gap + row.block_floors[block];
}

// A best column for x, which starts a block.
FUNC int best_column(Row row, int x) {
  const int own = x / BLOCK;
  int best = row.costs[x] - x * x;
  if (best <= 1) return x;

  // Guess the best block from the blocks' middles, so that the true search can skip most of the others.
  int chosen = own;
  for (int k = 0, guess = best; k * k * BLOCK * BLOCK < guess && k < max(own, row.blocks - own); k++) {
    const int middle = k * BLOCK + BLOCK / 2, left = max(own - 1 - k, 0), right = min(own + k, row.blocks - 1);
    const int on_left = row.block_floors[left], on_right = row.block_floors[right];
    const int estimate = middle * middle + min(on_left, on_right);
    chosen = estimate >= guess ? chosen : on_left < on_right ? left : right;
    guess = min(guess, estimate);
  }
  const int guessed = chosen;
  best = least_in_block(row, chosen, x);

  const int reach = (int)sqrt((float)best) / BLOCK + 1, end = min(own + reach + 1, row.blocks);
  for (int block = max(own - reach, 0);; block++) {
    while (block < end && (block == guessed || floor_of_block(row, block, x) >= best)) block++;
    if (block >= end) break;
    const int least = least_in_block(row, block, x);
    chosen = least < best ? block : chosen;
    best = min(best, least);
  }

  Ints column = splat_int(LARGEST_INT);
  FOR_PARTS(i) {
    const int first = part_of(chosen, i);
    column = squared_distances(row, first, x) == best ? first + RAMP : column;
  }
  return least_of(column);
}

// The least of costs[c] + slope * c over the STEP columns from `first`, less slope * first.
FUNC Ints least_of_step(IN_SHARED const int *costs, int first, Ints slope) {
  int some[STEP];
#if VECTOR == 1
  UNROLLED(i, STEP / 4) {
    const int4 four = ((IN_SHARED const int4 *)(costs + first))[i];
    some[4 * i] = four.x, some[4 * i + 1] = four.y, some[4 * i + 2] = four.z, some[4 * i + 3] = four.w;
  }
#else
  UNROLLED(i, STEP) some[i] = costs[first + i];
#endif
  Ints least = splat_int(some[0]);
  UNROLLED(i, STEP - 1) least = min(least, some[i + 1] + slope * (i + 1));
  return least;
}

FUNC Floats distances_from(Ints squares) {
  if (!any_of(squares > EXACT_IN_FLOAT)) {
    // A GPU's square root takes a slow path for 0.
    return squares != 0 ? sqrt(to_floats(max(squares, splat_int(1)))) : splat(0);
  }
  Floats roots = splat(INFINITE);
  for (int i = 0; i < VECTOR; i++) if (element(squares, i) < FAR * FAR) element(roots, i) = rounded_root(element(squares, i));
  return roots;
}

KERNEL(search_rows)(GLOBAL const u16 *restrict falses, GLOBAL const u16 *restrict gaps, GLOBAL float *restrict dst,
                    int width, int height, int pitch) {
  SHARED int costs[CAPACITY], block_floors[CAPACITY / BLOCK];
  SHARED u16 best_columns[CAPACITY / GROUP + 1];
  const Row row = {costs, block_floors, pitch / BLOCK};
  const int groups = (width + GROUP - 1) / GROUP;
  const i64 size = (i64)bands_in(height) * pitch, band = (i64)(TILE_X / BAND) * pitch;
  GLOBAL const u16 *above = gaps + 2 * TILE_Y * size + band, *below = above + size;
  falses += TILE_Y * size + band;
  dst += ((i64)TILE_Y * height + TILE_X) * width;

#if VECTOR == 1
  _Pragma("unroll 2") FOR_TEAM(i, pitch / 4) {
    const ushort4 f = ((GLOBAL const ushort4 *)falses)[i];
    const ushort4 a = ((GLOBAL const ushort4 *)above)[i], b = ((GLOBAL const ushort4 *)below)[i];
#define COST(part, c) (square(column_distances(f.part, a.part, b.part, TILE_X % BAND)) + square(c))
    int4 four;
    four.x = COST(x, 4 * i), four.y = COST(y, 4 * i + 1), four.z = COST(z, 4 * i + 2), four.w = COST(w, 4 * i + 3);
    ((IN_SHARED int4 *)costs)[i] = four;
  }
#else
  for (int c = 0; c < pitch; c += VECTOR) {
    const Ints g = column_distances(load_ints(falses + c), load_ints(above + c), load_ints(below + c), TILE_X % BAND);
    store_ints(costs + c, square(g) + square(c + RAMP));
  }
#endif
  team_sync();

  ROLLED FOR_TEAM(block, row.blocks) {
    Ints least = splat_int(LARGEST_INT);
    FOR_PARTS(i) least = min(least, load_ints(costs + part_of(block, i)) - square(part_of(block, i) + RAMP));
    block_floors[block] = least_of(least);
  }
  team_sync();

  ROLLED FOR_TEAM(group, groups + 1) best_columns[group] = group < groups && !(SKIP & 1) ? best_column(row, group * GROUP) : min(group * GROUP, width - 1);
  team_sync();

  // A lane takes SPREAD vectors of one group.
  ROLLED FOR_TEAM(task, (SKIP & 2 ? 1 : groups) * (GROUP / VECTOR / SPREAD)) {
    const int group = (u32)task / (GROUP / VECTOR / SPREAD), last = best_columns[group + 1];
    const int first_x = task * VECTOR + group * (GROUP - GROUP / SPREAD);
    Ints slopes[SPREAD], least[SPREAD];
    UNROLLED(s, SPREAD) slopes[s] = -2 * (first_x + s * (GROUP / SPREAD) + RAMP), least[s] = splat_int(LARGEST_INT);
    ROLLED for (int c = best_columns[group] & -STEP; c <= last; c += STEP) {
      UNROLLED(s, SPREAD) least[s] = min(least[s], least_of_step(costs, c, slopes[s]) + slopes[s] * c);
    }
    UNROLLED(s, SPREAD) {
      const int x = first_x + s * (GROUP / SPREAD);
      const Floats distances = distances_from(least[s] + square(x + RAMP));
      if (x + VECTOR <= width) store_floats(dst + x, distances);
      else for (int i = 0; i < width - x; i++) dst[x + i] = element(distances, i);
    }
  }
}
