// The search of nearest.h on CUDA's integer tensor cores, for uint8 descriptors of up to 128 bytes whose
// length and address are multiples of 16. It needs no packing.
//
// A warp keeps WARP_ROWS of a's descriptors in registers and passes over the tile's columns, 8 at a time,
// from shared memory. A dot product does not mind the order of its bytes, so the four lanes of a quad
// simply hold 16-byte chunks t and t + 4 of each descriptor.
//
// Within a tile, a neighbour is one int: (the other's norm - 2 * dot) * 256 + its place in the tile.
// That is one multiply-add from the tensor core's result, and its minimum breaks ties by index.
#include "features/nearest.h"

static_assert(TILE == 256, "a place in the tile takes 8 bits, and the distance the other 24");
#define WARP_ROWS (TILE * 32 / TEAM)
#define LANE_ROWS (WARP_ROWS / 8)
#define NO_KEY LARGEST_INT

FUNC int from_lane(int v, int flip) { return __shfl_xor_sync(~0u, v, flip); }

FUNC uint4 load_chunk(const u8 *descriptors, int index, int count, int length, int chunk) {
  if (index >= count || 16 * chunk >= length) return make_uint4(0, 0, 0, 0);
  return ((const uint4 *)(descriptors + (i64)index * length))[chunk];
}

FUNC int squares(uint4 v) { return __dp4a(v.x, v.x, __dp4a(v.y, v.y, __dp4a(v.z, v.z, __dp4a(v.w, v.w, 0u)))); }

// Odd columns swap their halves, so that the two columns that eight lanes read fill all banks.
FUNC int chunk_slot(int column, int chunk) { return column * 8 + (chunk ^ (column & 1) * 4); }

// Adds 32 bytes' worth to the dot products of a lane's two rows with its two columns.
FUNC void multiply(int *dots, u32 upper0, u32 upper1, u32 lower0, u32 lower1, u32 b0, u32 b1) {
#if __CUDA_ARCH__ >= 800 && !TURING_SHAPE
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(dots[0]), "+r"(dots[1]), "+r"(dots[2]), "+r"(dots[3])
      : "r"(upper0), "r"(lower0), "r"(upper1), "r"(lower1), "r"(b0), "r"(b1));
#else
  const u32 a[4] = {upper0, upper1, lower0, lower1};
  UNROLLED(k, 4) asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+r"(dots[k & 2]), "+r"(dots[(k & 2) + 1]) : "r"(a[k]), "r"(k & 1 ? b1 : b0));
#endif
}

FUNC int key_of(int base, int dot) { return (int)((u32)base - 512u * dot); }
FUNC int distance_of_key(int key, int norm) { return key == NO_KEY ? NO_DISTANCE : (key >> 8) + norm; }
FUNC i64 neighbor_of_key(int key, int norm, int first) { return neighbor(distance_of_key(key, norm), first + (key & 255)); }

FUNC void merge_keys(int *best, int *second, int other_best, int other_second) {
  *second = min(min(*second, other_second), max(*best, other_best));
  *best = min(*best, other_best);
}

KERNEL(nearest_mma)(GLOBAL const u8 *restrict a, GLOBAL const u8 *restrict b, GLOBAL i64 *restrict row_best,
                    GLOBAL int *restrict row_second, GLOBAL i64 *restrict column_best,
                    GLOBAL const int *restrict ranges, int most_rows, int most_columns, int length, int row_parts) {
  SHARED uint4 staged[TILE * 8];
  SHARED int column_bases[TILE], column_keys[TILE];
  const int t = LANE % 4, quad = LANE % 32 / 4, first_row = LANE / 32 * WARP_ROWS + quad;
  const Ranges pair = ranges_of(ranges, TILE_Z, most_rows, most_columns);
  const int rows = pair.rows, columns = pair.columns;
  const i64 own_rows = ((i64)TILE_Z * TILES_X + TILE_X) * most_rows;
  row_best += own_rows, row_second += own_rows, column_best += ((i64)TILE_Z * row_parts + TILE_Y) * most_columns;
  a += (i64)pair.first_row * length, b += (i64)pair.first_column * length;
  if (TILE_X * TILE >= columns) return;

  for (int y0 = TILE_Y * TILE; y0 < rows; y0 += row_parts * TILE) {
    uint4 mine[LANE_ROWS][2];
    int row_bases[LANE_ROWS];
    UNROLLED(r, LANE_ROWS) UNROLLED(h, 2) mine[r][h] = load_chunk(a, y0 + first_row + 8 * r, rows, length, t + 4 * h);
    UNROLLED(r, LANE_ROWS) {
      int norm = squares(mine[r][0]) + squares(mine[r][1]);
      norm += from_lane(norm, 1), norm += from_lane(norm, 2);
      // `odd` is 0. It frees the words from the registers that they were loaded into, in the wrong order for
      // the tensor core; the compiler would otherwise move them before every product.
      const u32 odd = length & 1;
      UNROLLED(h, 2) mine[r][h].x ^= odd, mine[r][h].y ^= odd, mine[r][h].z ^= odd, mine[r][h].w ^= odd;
      row_bases[r] = y0 + first_row + 8 * r < rows ? norm * 256 + first_row + 8 * r : NO_KEY;
    }

    for (int x0 = TILE_X * TILE; x0 < columns; x0 += TILES_X * TILE) {
      _Pragma("unroll 8") for (int round = 0; round < TILE * 8 / TEAM; round++) {
        const int column = (round * TEAM + LANE) / 8;
        const uint4 chunk = load_chunk(b, x0 + column, columns, length, LANE % 8);
        staged[chunk_slot(column, LANE % 8)] = chunk;
        int norm = squares(chunk);
        norm += from_lane(norm, 1), norm += from_lane(norm, 2), norm += from_lane(norm, 4);
        if (LANE % 8 == 0) column_bases[column] = x0 + column < columns ? norm * 256 + column : NO_KEY, column_keys[column] = NO_KEY;
      }
      team_sync();

      int best[LANE_ROWS], second[LANE_ROWS];
      UNROLLED(r, LANE_ROWS) best[r] = second[r] = NO_KEY;
      _Pragma("unroll 2") for (int x = 0; x < TILE; x += 8) {
        const uint4 theirs[2] = {staged[chunk_slot(x + quad, t)], staged[chunk_slot(x + quad, t + 4)]};
        const int2 bases = ((const int2 *)(column_bases + x))[t];
        int left = NO_KEY, right = NO_KEY;  // the nearest rows of columns x + 2t and x + 2t + 1
        UNROLLED(pair, LANE_ROWS / 2) {
          int dots[4] = {0, 0, 0, 0};
          UNROLLED(h, 2) {
            const uint4 upper = mine[2 * pair][h], lower = mine[2 * pair + 1][h];
            multiply(dots, upper.x, upper.y, lower.x, lower.y, theirs[h].x, theirs[h].y);
            multiply(dots, upper.z, upper.w, lower.z, lower.w, theirs[h].z, theirs[h].w);
          }
          UNROLLED(k, 2) {
            const int r = 2 * pair + k, one = key_of(bases.x, dots[2 * k]), other = key_of(bases.y, dots[2 * k + 1]);
            merge_keys(best + r, second + r, min(one, other), max(one, other));
            left = min(left, key_of(row_bases[r], dots[2 * k]));
            right = min(right, key_of(row_bases[r], dots[2 * k + 1]));
          }
        }
        // Even quads take over the left column and odd quads the right, which saves half the shuffles.
        int key = min(quad & 1 ? right : left, from_lane(quad & 1 ? left : right, 4));
        key = min(key, from_lane(key, 8)), key = min(key, from_lane(key, 16));
        if (quad < 2) atomicMin(column_keys + x + 2 * t + quad, key);
      }

      UNROLLED(r, LANE_ROWS) {
        for (int flip = 1; flip <= 2; flip++) merge_keys(best + r, second + r, from_lane(best[r], flip), from_lane(second[r], flip));
        const int row = y0 + first_row + 8 * r, norm = row_bases[r] >> 8;
        if (t == r % 4 && row < rows) {
          i64 nearest = neighbor_of_key(best[r], norm, x0);
          int next = distance_of_key(second[r], norm);
          if (x0 != TILE_X * TILE) merge_two_nearest(&nearest, &next, row_best[row], row_second[row]);
          row_best[row] = nearest, row_second[row] = next;
        }
      }
      team_sync();
      FOR_TEAM(x, min(TILE, columns - x0)) {
        const i64 nearest = neighbor_of_key(column_keys[x], column_bases[x] >> 8, y0);
        column_best[x0 + x] = y0 == TILE_Y * TILE ? nearest : min(nearest, column_best[x0 + x]);
      }
      team_sync();  // before the next tile overwrites this one
    }
  }
}
