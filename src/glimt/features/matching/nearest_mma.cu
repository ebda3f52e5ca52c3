// The search of nearest.h on CUDA's integer tensor cores, for uint8 descriptors of up to 128 bytes whose
// length and address are multiples of 16. It needs no packing. Its GROUP is 8.
//
// A warp keeps WARP_ROWS of a's descriptors in registers and passes over the columns, 32 at a time, from shared
// memory, while the next STAGE of them arrives. A dot product does not depend on its bytes' order, so the
// four lanes of a quad simply hold 16-byte chunks t and t + 4 of each descriptor. The columns may be in any
// order too, so four products are arranged to leave lane t with columns 8t to 8t + 7: one group.
//
// A neighbour is one int, a key: (the other's norm - 2 * dot) * 256 + its place in the tile or stage.
// That is one multiply-add from the tensor core's result, and its minimum breaks ties by index.
#include "features/matching/nearest.h"

static_assert(TILE == 256, "a place in the tile takes 8 bits, and the distance the other 24");
#define STAGE (TILE / 2)
#define FRESH STAGE  // added to a column's place; a row's best key loses its place when the stage ends
#define WARP_ROWS (TILE * 32 / TEAM)
#define LANE_ROWS (WARP_ROWS / 8)
#define NO_KEY LARGEST_INT

// Two teams share a multiprocessor, and the compiler may use all their registers. Three are no faster.
#undef KERNEL
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(TEAM, 2) name WITH_FIRST_TILE

FUNC int from_lane(int v, int flip) { return __shfl_xor_sync(~0u, v, flip); }

FUNC uint4 load_chunk(const u8 *descriptors, int index, int count, int length, int chunk) {
  if (index >= count || 16 * chunk >= length) return make_uint4(0, 0, 0, 0);
  return ((const uint4 *)(descriptors + (i64)index * length))[chunk];
}

FUNC u32 add_squares(u32 sum, uint4 v) { return __dp4a(v.x, v.x, __dp4a(v.y, v.y, __dp4a(v.z, v.z, __dp4a(v.w, v.w, sum)))); }

// Odd columns swap their halves, so that the two columns that eight lanes read fill all banks.
FUNC int chunk_slot(int column, int chunk) { return column * 8 + (chunk ^ (column & 1) * 4); }

// Starts to copy a stage's columns, with zeros for what lies past the end.
FUNC void start_staging(uint4 *staged, const u8 *b, int first, int columns, int length) {
  const int column = LANE / 8, chunk = LANE % 8;
  staged += chunk_slot(column, chunk);
#if __CUDA_ARCH__ >= 800 && !TURING_SHAPE
  const int left = 16 * chunk < length ? columns - first - column : 0;
  const u8 *from = b + (i64)(first + column) * length + 16 * chunk;
  UNROLLED(round, STAGE * 8 / TEAM) {
    const bool is_real = round * TEAM / 8 < left;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((u32)__cvta_generic_to_shared(staged + round * TEAM)),
                 "l"(is_real ? from + round * (TEAM / 8) * length : b), "r"(is_real ? 16 : 0) : "memory");
  }
#else
  UNROLLED(round, STAGE * 8 / TEAM) staged[round * TEAM] = load_chunk(b, first + column + round * TEAM / 8, columns, length, chunk);
#endif
}

FUNC void finish_staging() {
#if __CUDA_ARCH__ >= 800 && !TURING_SHAPE
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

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
FUNC int distance_of_key(int key, int norm) { return key >> 8 == NO_KEY >> 8 ? NO_DISTANCE : (key >> 8) + norm; }

// Quad q gets the least of all eight quads' keys[q]. A butterfly: each round halves the keys a lane holds.
FUNC int least_over_quads(int *keys) {
  UNROLLED(round, 3) {
    const int half = 4 >> round;
    const bool is_upper = LANE & 4 * half;
    UNROLLED(j, 4) if (j < half)
      keys[j] = min(is_upper ? keys[half + j] : keys[j], from_lane(is_upper ? keys[j] : keys[half + j], 4 * half));
  }
  return keys[0];
}

KERNEL(nearest_mma)(GLOBAL const u8 *restrict a, GLOBAL const u8 *restrict b, GLOBAL i64 *restrict row_best,
                    GLOBAL int *restrict row_second, GLOBAL i64 *restrict column_best,
                    GLOBAL const int *restrict ranges, int most_rows, int most_columns, int length, int row_parts) {
  SHARED uint4 staged[2][STAGE * 8];
  SHARED int column_bases[STAGE], column_keys[STAGE], best_columns[LANE_ROWS][TEAM];
  const int t = LANE % 4, quad = LANE % 32 / 4, first_row = LANE / 32 * WARP_ROWS + quad;
  const Ranges pair = ranges_of(ranges, TILE_Z, most_rows, most_columns);
  const int rows = pair.rows, columns = pair.columns;
  const i64 own_rows = ((i64)TILE_Z * TILES_X + TILE_X) * most_rows;
  row_best += own_rows, row_second += own_rows, column_best += ((i64)TILE_Z * row_parts + TILE_Y) * most_columns;
  a += (i64)pair.first_row * length, b += (i64)pair.first_column * length;
  if (TILE_X * TILE >= columns) return;

  for (int y0 = TILE_Y * TILE; y0 < rows; y0 += row_parts * TILE) {
    start_staging(staged[0], b, TILE_X * TILE, columns, length);
    uint4 mine[LANE_ROWS][2];
    int row_bases[LANE_ROWS], best[LANE_ROWS], second[LANE_ROWS];
    UNROLLED(r, LANE_ROWS) UNROLLED(h, 2) mine[r][h] = load_chunk(a, y0 + first_row + 8 * r, rows, length, t + 4 * h);
    UNROLLED(r, LANE_ROWS) {
      int norm = add_squares(add_squares(0, mine[r][0]), mine[r][1]);
      norm += from_lane(norm, 1), norm += from_lane(norm, 2);
      // `odd` is 0. It frees the words from the registers that they were loaded into, in the wrong order for
      // the tensor core; the compiler would otherwise move them before every product.
      const u32 odd = length & 1;
      UNROLLED(h, 2) mine[r][h].x ^= odd, mine[r][h].y ^= odd, mine[r][h].z ^= odd, mine[r][h].w ^= odd;
      row_bases[r] = y0 + first_row + 8 * r < rows ? norm * 256 + first_row + 8 * r : NO_KEY;
      best[r] = second[r] = NO_KEY & ~255, best_columns[r][LANE] = 0;
    }
    finish_staging();
    team_sync();

    for (int x0 = TILE_X * TILE, next; x0 < columns; x0 = next) {
      const int side = x0 / STAGE & 1;
      next = x0 + STAGE + side * (TILES_X - 1) * TILE;
      if (next < columns) start_staging(staged[1 - side], b, next, columns, length);
      if (LANE < STAGE) {
        u32 norm = 0;
        UNROLLED(chunk, 8) norm = add_squares(norm, staged[side][LANE * 8 + (chunk ^ LANE % 8)]);
        column_bases[LANE] = x0 + LANE < columns ? norm * 256 + FRESH + LANE : NO_KEY, column_keys[LANE] = NO_KEY;
      }
      team_sync();

      const uint4 *chunks[2] = {staged[side] + chunk_slot(quad / 2 * 8 + quad % 2, t), staged[side] + chunk_slot(quad / 2 * 8 + quad % 2, t + 4)};
      ROLLED for (int x = 0; x < STAGE; x += 32) {
        int nearest_rows[8], in_group[LANE_ROWS];
        UNROLLED(step, 4) {
          const uint4 theirs[2] = {chunks[0][(x + 2 * step) * 8], chunks[1][(x + 2 * step) * 8]};
          const int2 bases = ((const int2 *)(column_bases + x + 8 * t))[step];
          UNROLLED(upper, LANE_ROWS) if (upper % 2 == 0) {
            int dots[4] = {0, 0, 0, 0};
            UNROLLED(h, 2) {
              const uint4 one = mine[upper][h], other = mine[upper + 1][h];
              multiply(dots, one.x, one.y, other.x, other.y, theirs[h].x, theirs[h].y);
              multiply(dots, one.z, one.w, other.z, other.w, theirs[h].z, theirs[h].w);
            }
            UNROLLED(k, 2) {
              const int across = min(key_of(bases.x, dots[2 * k]), key_of(bases.y, dots[2 * k + 1]));
              const int down = min(key_of(row_bases[upper], dots[k]), key_of(row_bases[upper + 1], dots[2 + k]));
              in_group[upper + k] = step ? min(in_group[upper + k], across) : across;
              nearest_rows[2 * step + k] = upper ? min(nearest_rows[2 * step + k], down) : down;
            }
          }
        }
        UNROLLED(r, LANE_ROWS) second[r] = min(second[r], max(best[r], in_group[r])), best[r] = min(best[r], in_group[r]);
        atomicMin(column_keys + x + 8 * t + quad, least_over_quads(nearest_rows));
      }
      UNROLLED(r, LANE_ROWS) {
        if (best[r] & FRESH) best_columns[r][LANE] = x0 + (best[r] & FRESH - 1);
        best[r] &= ~255;  // so that it wins ties with later columns
      }
      finish_staging();
      team_sync();

      if (LANE < min(STAGE, columns - x0)) {
        const int key = column_keys[LANE];
        const i64 nearest = neighbor(distance_of_key(key, column_bases[LANE] >> 8), y0 + (key & 255));
        if (y0 == TILE_Y * TILE) column_best[x0 + LANE] = nearest;
        else atomicMin(column_best + x0 + LANE, nearest);  // unlike a load, it is not waited for
      }
    }

    UNROLLED(r, LANE_ROWS) {
      const int row = y0 + first_row + 8 * r, norm = row_bases[r] >> 8;
      i64 nearest = neighbor(distance_of_key(best[r], norm), best_columns[r][LANE]);
      int next = distance_of_key(second[r], norm);
      UNROLLED(flip, 2) merge_two_nearest(&nearest, &next, __shfl_xor_sync(~0u, nearest, 1 + flip), from_lane(next, 1 + flip));
      if (t == r % 4 && row < rows) row_best[row] = nearest, row_second[row] = next;
    }
  }
}
