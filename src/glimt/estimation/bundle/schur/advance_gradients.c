// The vector arithmetic of one step of preconditioned conjugate gradients, for (S + damping * diagonal) x = b.
// One team does it. A group of unknowns stays with one lane, since a barrier does not order global memory.
//
// Step 0 starts from x = 0, with `product` = b. Later steps take `product` = S direction.
// history[step] gets the residual's preconditioned norm, squared, and twice the fall of the quadratic.
#include "primitives/maths/team_sums.h"

#define FOR_GROUPS(g, strand) for (int g = strand; g < count; g += STRANDS)
#define FOR_UNKNOWNS(u, g) for (int u = groups[g]; u < groups[g + 1]; u++)
#define DAMPED_PRODUCT(u) fma(damping * diagonal[u], direction[u], product[u])

KERNEL(advance_gradients)(GLOBAL const REAL *restrict product, GLOBAL const REAL *restrict diagonal, GLOBAL const REAL *restrict inverses,
                          GLOBAL const int *restrict groups, GLOBAL REAL *restrict x, GLOBAL REAL *restrict residual,
                          GLOBAL REAL *restrict preconditioned, GLOBAL REAL *restrict direction, GLOBAL REAL *restrict history, int count,
                          int step, REAL damping) {
  SHARED REAL strands[STRAND_SCRATCH(1)], curvature[1], norm[1];
  const Real last_norm = step ? history[2 * step - 2] : 0;
  FOR_STRANDS(strand) {
    Real sum = 0;
    if (step) FOR_GROUPS(g, strand) FOR_UNKNOWNS(u, g) sum = fma(direction[u], DAMPED_PRODUCT(u), sum);
    store_strand(strands, strand, &sum, 1);
  }
  add_strands(curvature, strands, 1);

  const Real length = curvature[0] > 0 ? last_norm / curvature[0] : 0;
  FOR_STRANDS(strand) {
    Real sum = 0;
    FOR_GROUPS(g, strand) {
      FOR_UNKNOWNS(u, g) {
        x[u] = step ? fma(length, direction[u], x[u]) : 0;
        residual[u] = step ? fma(-length, DAMPED_PRODUCT(u), residual[u]) : product[u];
      }
      FOR_UNKNOWNS(u, g) {
        Real value = 0;
        FOR_UNKNOWNS(v, g) value = fma(inverses[(i64)u * BLOCK + v - groups[g]], residual[v], value);
        preconditioned[u] = value;
        sum = fma(value, residual[u], sum);
      }
    }
    store_strand(strands, strand, &sum, 1);
  }
  add_strands(norm, strands, 1);

  FOR_STRANDS(strand) FOR_GROUPS(g, strand) FOR_UNKNOWNS(u, g)
    direction[u] = last_norm > 0 ? fma(norm[0] / last_norm, direction[u], preconditioned[u]) : preconditioned[u];
  if (LANE == 0) history[2 * step] = norm[0], history[2 * step + 1] = length * last_norm;
}
