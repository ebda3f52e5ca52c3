// The unit normal of the plane (in 2-D, the line) that best fits each point's neighbours, turned towards
// the viewpoint. A row of `neighbors` lists k of them, padded with `count`. Where they do not span a
// plane, the normal is NaN. A team takes TILE points.
#include "spatial/real.h"

#define SWEEPS 6

// One Jacobi rotation, which zeroes spread[p][q] and turns the eigenvectors in `axes` with it.
FUNC void rotate_pair(Real spread[DIM][DIM], Real axes[DIM][DIM], int p, int q) {
  if (!(fabs(spread[p][q]) > EPSILON * EPSILON)) return;
  const Real ratio = (spread[q][q] - spread[p][p]) / (2 * spread[p][q]);
  const Real tangent = (ratio < 0 ? -1 : 1) / (fabs(ratio) + sqrt(ratio * ratio + 1));
  const Real cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
  spread[p][p] -= tangent * spread[p][q];
  spread[q][q] += tangent * spread[p][q];
  spread[p][q] = spread[q][p] = 0;
  UNROLLED(i, DIM) {
    const Real a = axes[p][i], b = axes[q][i], u = spread[p][i], v = spread[q][i];
    axes[p][i] = cosine * a - sine * b, axes[q][i] = sine * a + cosine * b;
    if (i != p && i != q) {
      spread[p][i] = spread[i][p] = cosine * u - sine * v;
      spread[q][i] = spread[i][q] = sine * u + cosine * v;
    }
  }
}

KERNEL(fit_normals)(GLOBAL const COORDINATE *restrict points, GLOBAL const int *restrict neighbors,
                    GLOBAL COORDINATE *restrict normals, int count, int k, COORDINATE view_x,
                    COORDINATE view_y, COORDINATE view_z) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const i64 row = TILE_X * TILE + j;
    // Measured from the point itself, the sums lose nothing to a far-away origin.
    Real own[DIM], sum[DIM], spread[DIM][DIM], axes[DIM][DIM];
    UNROLLED(a, DIM) {
      own[a] = points[row * DIM + a], sum[a] = 0;
      UNROLLED(b, DIM) spread[a][b] = 0, axes[a][b] = a == b;
    }
    int found = 0;
    for (; found < k && neighbors[row * k + found] < count; found++) {
      Real step[DIM];
      UNROLLED(a, DIM) sum[a] += step[a] = points[(i64)neighbors[row * k + found] * DIM + a] - own[a];
      UNROLLED(a, DIM) UNROLLED(b, DIM) spread[a][b] += step[a] * step[b];
    }
    Real trace = 0;
    UNROLLED(a, DIM) UNROLLED(b, DIM) spread[a][b] -= sum[a] * sum[b] / found;
    UNROLLED(a, DIM) trace += spread[a][a];
    UNROLLED(a, DIM) UNROLLED(b, DIM) spread[a][b] /= trace;
    ROLLED for (int sweep = 0; sweep < SWEEPS; sweep++)
      UNROLLED(q, DIM) UNROLLED(p, DIM) if (p < q) rotate_pair(spread, axes, p, q);

    const Real view[3] = {view_x, view_y, view_z};
    Real normal[DIM], least = INFINITE, facing = 0;
    int spanned = 0;
    UNROLLED(a, DIM) {
      spanned += spread[a][a] > 16 * EPSILON;
      if (a == 0 || spread[a][a] < least) {
        least = spread[a][a];
        UNROLLED(b, DIM) normal[b] = axes[a][b];
      }
    }
    UNROLLED(a, DIM) facing += normal[a] * (view[a] - own[a]);
    const bool exists = found >= DIM && spanned >= DIM - 1;
    UNROLLED(a, DIM) normals[row * DIM + a] = !exists ? NOT_A_NUMBER : facing < 0 ? -normal[a] : normal[a];
  }
}
