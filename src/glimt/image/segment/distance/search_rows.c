// The last step of the distance transform. With g the distance along each column, pixel x's squared
// distance is the least (x - c)^2 + g(c)^2 over the columns c. A team takes row TILE_X of frame TILE_Y.
//
// The best column never moves left as x moves right, so a pixel need only try the columns between the best
// ones of two others. Those of every GROUP'th pixel are found in rounds, each RADIX times as dense as the
// last. Then all pixels of a group try the same columns. Lanes do not diverge, and each round tries about
// one row of columns, whatever the mask.
//
// The row's costs lie in team memory, or in `rows` if CAPACITY is 0. The frame's diagonal is under FAR,
// so that all fits an int.
#include "image/segment/distance/bands.h"
#include "image/segment/distance/square_root.h"

#define MOST_GROUPS ((CAPACITY ? CAPACITY : FAR) / GROUP)
#define MOST_SHARES 16  // lanes that search for one pixel together

// Column c costs costs[c] - 2xc, which is the squared distance less x^2. The slope is -2x.
#if CAPACITY
#define IN_ROW IN_SHARED
#else
#define IN_ROW GLOBAL
#endif

FUNC Ints square(Ints v) { return v * v; }

// The least cost of the STEP columns from `first`.
FUNC Ints least_of_step(IN_ROW const int *costs, int first, Ints slope) {
  int some[STEP];
#if VECTOR == 1
  UNROLLED(i, STEP / 4) {
    const int4 four = ((IN_ROW const int4 *)(costs + first))[i];
    some[4 * i] = four.x, some[4 * i + 1] = four.y, some[4 * i + 2] = four.z, some[4 * i + 3] = four.w;
  }
#else
  UNROLLED(i, STEP) some[i] = costs[first + i];
#endif
  Ints least = splat_int(some[0]);
  UNROLLED(i, STEP - 1) least = min(least, some[i + 1] + slope * (i + 1));
  return least + slope * first;
}

// The start of the step that holds x's best column, which lies from `first` to `last`.
// A lane tries only its share of the steps.
FUNC int best_step(IN_ROW const int *costs, int x, int first, int last, int share, int shares) {
  // No column further away than the False in x's own can be better.
  const int reach = (int)sqrt((float)(costs[x] - x * x + 1));
  first = max(first, x - reach), last = min(last, x + reach);
  Ints least = splat_int(LARGEST_INT), chosen = splat_int(first);
#if VECTOR == 1
  ROLLED for (int c = (first & -STEP) + share * STEP; c <= last; c += shares * STEP) {
    const int cost = least_of_step(costs, c, -2 * x);
    chosen = cost < least ? c : chosen;
    least = min(least, cost);
  }
  return chosen & -STEP;
#else
  for (int c = first & -VECTOR; c <= last; c += VECTOR) {
    const Ints cost = load_ints(costs + c) - 2 * x * c - 2 * x * RAMP;
    chosen = cost < least ? c + RAMP : chosen;
    least = min(least, cost);
  }
  return __builtin_reduce_max(least == __builtin_reduce_min(least) ? chosen : splat_int(0)) & -STEP;
#endif
}

FUNC void find_costs(IN_ROW int *costs, GLOBAL const u16 *falses, GLOBAL const u16 *above, GLOBAL const u16 *below,
                     int row, int pitch) {
#if VECTOR == 1
  _Pragma("unroll 2") FOR_TEAM(i, pitch / 4) {
    const ushort4 f = ((GLOBAL const ushort4 *)falses)[i];
    const ushort4 a = ((GLOBAL const ushort4 *)above)[i], b = ((GLOBAL const ushort4 *)below)[i];
#define COST(part, c) (square(column_distances(f.part, a.part, b.part, row)) + square(c))
    int4 four;
    four.x = COST(x, 4 * i), four.y = COST(y, 4 * i + 1), four.z = COST(z, 4 * i + 2), four.w = COST(w, 4 * i + 3);
    ((IN_ROW int4 *)costs)[i] = four;
  }
#else
  for (int c = 0; c < pitch; c += VECTOR) {
    const Ints g = column_distances(load_ints(falses + c), load_ints(above + c), load_ints(below + c), row);
    store_ints(costs + c, square(g) + square(c + RAMP));
  }
#endif
}

FUNC Floats distances_from(Ints squares) {
  // A GPU's square root takes a slow path for 0.
  Floats roots = sqrt(to_floats(max(squares, splat_int(1))));
  if (any_of(squares > EXACT_IN_FLOAT)) {
    const Ints finite = max(min(squares, splat_int(FAR * FAR)), splat_int(1));
    roots = squares < FAR * FAR ? rounded_roots(finite) : splat(INFINITE);
  }
  return squares != 0 ? roots : splat(0);
}

KERNEL(search_rows)(GLOBAL const u16 *restrict falses, GLOBAL const u16 *restrict gaps, GLOBAL int *rows,
                    GLOBAL float *restrict dst, int width, int height, int pitch) {
  SHARED u16 bounds[MOST_GROUPS + 1];  // the step that holds the best column for each group's first pixel
  SHARED u16 candidates[TEAM > MOST_GROUPS ? TEAM : MOST_GROUPS];
#if CAPACITY
  SHARED int costs[CAPACITY];
#else
  GLOBAL int *costs = rows + ((i64)TILE_Y * height + TILE_X) * pitch;
#endif
  const int groups = (width + GROUP - 1) / GROUP;
  const i64 size = (i64)bands_in(height) * pitch, band = (i64)(TILE_X / BAND) * pitch;
  GLOBAL const u16 *above = gaps + 2 * TILE_Y * size + band;
  dst += ((i64)TILE_Y * height + TILE_X) * width;

  find_costs(costs, falses + TILE_Y * size + band, above, above + size, TILE_X % BAND, pitch);
  if (LANE == 0) bounds[0] = 0, bounds[groups] = (width - 1) & -STEP;
  team_sync_global();

  // A round finds the bounds of every `stride`th group, from those of every `known`th.
  int stride = 1;
  while (groups > 2 * RADIX * stride) stride *= RADIX;
  for (int known = FAR; stride; known = stride, stride /= RADIX) {
    const int count = (groups - 1) / stride;
    int shift = 0;
    while (count << shift <= TEAM / 2 && 1 << shift < min(MOST_SHARES, TEAM)) shift++;
    const int shares = 1 << shift;

    ROLLED FOR_TEAM(task, count * shares) {
      const int group = ((task >> shift) + 1) * stride, before = group & -known;
      const int last = bounds[min(before + known, groups)] + STEP - 1;
      int step = bounds[before];
      if (group != before) step = best_step(costs, group * GROUP, step, last, task & (shares - 1), shares);
      candidates[task] = step;
    }
    team_sync();

    ROLLED FOR_TEAM(i, count) {
      const int group = (i + 1) * stride;
      int chosen = candidates[i * shares], least = LARGEST_INT;
      ROLLED for (int share = 0; shares > 1 && share < shares; share++) {
        const int step = candidates[i * shares + share];
        const int cost = element(least_of_step(costs, step, splat_int(-2 * group * GROUP)), 0);
        chosen = cost < least ? step : chosen;
        least = min(least, cost);
      }
      bounds[group] = chosen;
    }
    team_sync();
  }

  // A lane takes SPREAD vectors of one group.
  ROLLED FOR_TEAM(task, groups * (GROUP / VECTOR / SPREAD)) {
    const int group = (u32)task / (GROUP / VECTOR / SPREAD), last = bounds[group + 1];
    const int first_x = task * VECTOR + group * (GROUP - GROUP / SPREAD);
    Ints slopes[SPREAD], least[SPREAD];
    UNROLLED(s, SPREAD) slopes[s] = -2 * (first_x + s * (GROUP / SPREAD) + RAMP), least[s] = splat_int(LARGEST_INT);
    ROLLED for (int c = bounds[group]; c <= last; c += STEP) {
      UNROLLED(s, SPREAD) least[s] = min(least[s], least_of_step(costs, c, slopes[s]));
    }
    UNROLLED(s, SPREAD) {
      const int x = first_x + s * (GROUP / SPREAD);
      const Floats distances = distances_from(least[s] + square(x + RAMP));
      if (x + VECTOR <= width) store_floats(dst + x, distances);
      else for (int i = 0; i < width - x; i++) dst[x + i] = element(distances, i);
    }
  }
}
