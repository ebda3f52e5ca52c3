// A team sums over the observations of photo TILE_X, which are by_photo[starts[photo]] onwards.
//
// Without `photo_steps`: sums = sum J' (residual - A u), the reduced system's right side, and `diagonal` gets that
// of sum J'J. With them: sums = sum J' (J x + A u), the second half of the product S x.
#include "estimation/bundle/schur/equations.h"
#include "primitives/maths/team_sums.h"

KERNEL(sum_photos)(GLOBAL const Equations *restrict equations, GLOBAL const int *restrict by_photo, GLOBAL const i64 *restrict starts,
                   GLOBAL const int *restrict point_of, GLOBAL const REAL *restrict point_steps, GLOBAL const REAL *restrict photo_steps,
                   GLOBAL REAL *restrict sums, GLOBAL REAL *restrict diagonal) {
  SHARED REAL strands[STRAND_SCRATCH(BLOCK)], totals[BLOCK], square_strands[STRAND_SCRATCH(BLOCK)], square_totals[BLOCK];
  const i64 first = (i64)TILE_X * BLOCK, start = starts[TILE_X], end = starts[TILE_X + 1];
  FOR_STRANDS(strand) {
    Real mine[BLOCK], squares[BLOCK];
    clear_sums(mine, BLOCK), clear_sums(squares, BLOCK);
    for (i64 at = start + strand; at < end; at += STRANDS) {
      const int next = by_photo[min(at + 1, end - 1)];  // the next strand's
      prefetch_bytes(equations + next, sizeof(Equations)), prefetch_bytes(point_of + next, 1);
      GLOBAL const Equations *e = equations + by_photo[at];
      const Vec3 step = vec3_at(point_steps + 3 * (i64)point_of[by_photo[at]], 1);
      UNROLLED(row, ROWS) {
        const Real moved = dot3(point_row(e, row), step);
        const Real value = photo_steps ? photo_change(e, row, photo_steps + first) + moved : e->residual[row] - moved;
        UNROLLED(k, BLOCK) mine[k] = fma(e->of_photo[row][k], value, mine[k]);
        UNROLLED(k, BLOCK) squares[k] = fma(e->of_photo[row][k], e->of_photo[row][k], squares[k]);
      }
    }
    store_strand(strands, strand, mine, BLOCK), store_strand(square_strands, strand, squares, BLOCK);
  }
  add_strands(totals, strands, BLOCK);
  add_strands(square_totals, square_strands, BLOCK);
  FOR_TEAM(k, BLOCK) {
    sums[first + k] = totals[k];
    if (diagonal) diagonal[first + k] = square_totals[k];
  }
}
