// Applies the small maths to columns of `in`, a problem each. Rows are `count` long, a multiple of 16.
#include "geometry/motion.h"
#include "primitives/maths/eigen.h"
#include "primitives/maths/losses.h"

KERNEL(small_maths)(GLOBAL const REAL *restrict in, GLOBAL REAL *restrict out, int count) {
  FOR_TEAM(step, count / WIDTH) {
    Real v[9], sums[EQUATION_SUMS(3)], a[9], vectors[9], results[RESULTS];
    UNROLLED(k, 9) v[k] = load_reals(in + k * count + step * WIDTH);
    const Mat3 m = mat3_at(v, 3);
    results[0] = fma(v[0], v[1], v[2]);
    results[1] = log_one_plus(v[0] * v[0]);
    results[2] = arctangent(v[0], v[1]);
    sine_and_cosine(v[0], results + 3, results + 4);
    UNROLLED(loss, 5) results[5 + loss] = robust_loss(loss, v[1] * v[1]), results[10 + loss] = robust_weight(loss, v[1] * v[1]);

    UNROLLED(k, EQUATION_SUMS(3)) sums[k] = real(0);
    UNROLLED(k, 3) {
      const Real unit[3] = {real(k == 0), real(k == 1), real(k == 2)};
      add_equation(sums, 3, v + 3 * k, real(k + 1), real(0.5)), add_equation(sums, 3, unit, real(0), real(1));
    }
    gauss_newton_step(sums, 3, results + 15);

    const Mat3 square = mat_mat(m, transposed(m)), turn = small_rotation(m.y);
    UNROLLED(k, 9) a[k] = entry_of(square, k), results[18 + k] = entry_of(turn, k), results[27 + k] = entry_of(cofactors(m), k);
    diagonalize(a, vectors, 3);
    UNROLLED(k, 3) results[36 + k] = a[4 * k], results[39 + k] = vectors[k];
    UNROLLED(k, RESULTS) store_reals(out + k * count + step * WIDTH, results[k]);
  }
}
