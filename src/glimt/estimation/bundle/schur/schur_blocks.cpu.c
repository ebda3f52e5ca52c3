// schur_blocks.c with no list of pairs: a thread makes a whole row of blocks, by walking its photo's tracks.
// With `is_diagonal` it makes only the diagonal block, from each observation paired with itself.
#include "estimation/bundle/schur/equations.h"
#include "estimation/bundle/schur/partners.h"

typedef REAL BlockRow __attribute__((ext_vector_type(BLOCK)));
#define AHEAD 3  // observations between asking for a track and needing it

FUNC BlockRow load_row(const REAL *p) {
  BlockRow row;
  __builtin_memcpy(&row, p, BLOCK * sizeof(REAL));
  return row;
}

KERNEL(schur_block_rows)(GLOBAL const Equations *restrict equations, GLOBAL const PointFactor *restrict factors, GLOBAL const int *restrict point_of,
                         GLOBAL const int *restrict photo_of, GLOBAL const int *restrict tracks, GLOBAL const int *restrict by_photo,
                         GLOBAL const i64 *restrict starts, GLOBAL const int *restrict partners, GLOBAL REAL *restrict blocks, int across,
                         int is_diagonal) {
  const int photo = TILES_X - 1 - TILE_X;  // the longest rows first
  const i64 pitch = (i64)across * BLOCK, end = starts[photo + 1];
  REAL *mine = blocks + photo * BLOCK * pitch;
  __builtin_memset(mine, 0, BLOCK * pitch * sizeof(REAL));
  for (i64 at = starts[photo]; at < end; at++) {
    // Each of three later observations gets one link further along the chain that leads to its track.
    const int far = by_photo[min(at + 3 * AHEAD, end - 1)], near = by_photo[min(at + AHEAD, end - 1)];
    const int middle = point_of[by_photo[min(at + 2 * AHEAD, end - 1)]], first = is_diagonal ? near : tracks[point_of[near]];
    prefetch_bytes(point_of + far, 1), prefetch_bytes(photo_of + far, 1);
    prefetch_bytes(tracks + middle, 1), prefetch_bytes(factors + middle, 2 * sizeof(PointFactor));
    prefetch_bytes(equations + first, min(near + 1 - first, 8) * sizeof(Equations));

    const int a = by_photo[at], point = point_of[a];
    Vec3 solved[ROWS];
    UNROLLED(row, ROWS) solved[row] = solve_point(factors[point], point_row(equations + a, row));
    for (int b = is_diagonal ? a : tracks[point]; b <= a; b++) {
      BlockRow right[ROWS];
      UNROLLED(row, ROWS) {
        right[row] = 0;
        UNROLLED(column, ROWS) {
          const Real gain = coupling(solved[row], equations + b, row, column, a == b);
          right[row] = __builtin_elementwise_fma((BlockRow)gain, load_row(equations[b].of_photo[column]), right[row]);
        }
      }
      REAL *block = mine + (is_diagonal ? 0 : column_of(partners, across, photo, photo_of[b]) * BLOCK);
      UNROLLED(k, BLOCK) {
        BlockRow sum = load_row(block + k * pitch);
        UNROLLED(row, ROWS) sum = __builtin_elementwise_fma((BlockRow)equations[a].of_photo[row][k], right[row], sum);
        __builtin_memcpy(block + k * pitch, &sum, BLOCK * sizeof(REAL));
      }
    }
  }
}
