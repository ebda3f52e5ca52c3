// The linearized problem: for each observation, J x + A u = residual in the least squares sense, where x is the step
// of its photo's BLOCK values and u that of its point. Each has ROWS equations, already weighted.
//
// Observations are sorted by point, and within a point's track by photo. For each point V = sum A'A + damping.
// Eliminating the points leaves the Schur complement: S_ij = sum J_a' (I[a = b] - A_a V^-1 A_b') J_b, over the
// observations a of photo i and b of photo j that share a point.
#include "primitives/maths/vectors.h"

typedef struct {
  REAL residual[ROWS];
  REAL of_point[ROWS][3];      // A
  REAL of_photo[ROWS][BLOCK];  // J
} Equations;

// The inverse of V's Cholesky factor, a lower triangle. It is 0 for a point that stays where it is.
// Applying it twice loses half as many digits as applying V^-1 would, which matters for distant points.
typedef struct { REAL xx, yx, yy, zx, zy, zz, damping; } PointFactor;

FUNC Vec3 solve_point(PointFactor f, Vec3 v) {
  const Vec3 h = vec3(f.xx * v.x, fma(f.yx, v.x, f.yy * v.y), dot3(vec3(f.zx, f.zy, f.zz), v));
  return vec3(dot3(vec3(f.xx, f.yx, f.zx), h), fma(f.yy, h.y, f.zy * h.z), f.zz * h.z);
}

FUNC Vec3 point_row(GLOBAL const Equations *e, int row) { return vec3_at(e->of_point[row], 1); }

// Going photo by photo jumps about in memory, so the CPU prefetches what it will read.
FUNC void prefetch_bytes(GLOBAL const void *p, i64 bytes) {
#if TEAM == 1
  for (i64 at = 0; at < bytes; at += 64) __builtin_prefetch((const u8 *)p + at);
#endif
}

// One row of J x.
FUNC Real photo_change(GLOBAL const Equations *e, int row, GLOBAL const REAL *x) {
  Real sum = 0;
  UNROLLED(k, BLOCK) sum = fma(e->of_photo[row][k], x[k], sum);
  return sum;
}

// Entry (row, column) of I[a = b] - A_a V^-1 A_b', from that row of A_a V^-1. For a = b it is halved, because
// only the pairs with b <= a are summed, and the transpose of the sum is added later.
FUNC Real coupling(Vec3 solved, GLOBAL const Equations *b, int row, int column, bool is_same) {
  const Real product = dot3(solved, point_row(b, column));
  return is_same ? ((row == column) - product) / 2 : -product;
}
