// Vectors of two and three Reals, and 3 x 3 matrices.
#include "primitives/maths/real.h"

typedef struct { Real x, y; } Vec2;
typedef struct { Real x, y, z; } Vec3;
typedef struct { Vec3 x, y, z; } Mat3;  // its rows

FUNC Vec2 make_vec2(Real x, Real y) {
  const Vec2 v = {x, y};
  return v;
}

FUNC Vec3 make_vec3(Real x, Real y, Real z) {
  const Vec3 v = {x, y, z};
  return v;
}

// These are macros so that they take scalars, and pointers to any kind of memory. Every element gets the same value.
#define vec2(x, y) make_vec2((Real)(x), (Real)(y))
#define vec3(x, y, z) make_vec3((Real)(x), (Real)(y), (Real)(z))
#define vec3_at(p, step) vec3((p)[0], (p)[step], (p)[2 * (step)])
#define mat3_at(p, pitch) mat3(vec3_at(p, 1), vec3_at((p) + (pitch), 1), vec3_at((p) + 2 * (pitch), 1))

// Of each Real, the first element is stored.
FUNC void store_vec3(GLOBAL REAL *p, i64 step, Vec3 v) { p[0] = real_at(v.x, 0), p[step] = real_at(v.y, 0), p[2 * step] = real_at(v.z, 0); }
FUNC void store_mat3(GLOBAL REAL *p, int pitch, Mat3 m) { store_vec3(p, 1, m.x), store_vec3(p + pitch, 1, m.y), store_vec3(p + 2 * pitch, 1, m.z); }

FUNC Vec3 zero3(void) { return vec3(0, 0, 0); }
FUNC Vec3 axis3(int k) { return vec3((REAL)(k == 0), (REAL)(k == 1), (REAL)(k == 2)); }
FUNC Real component(Vec3 v, int k) { return k == 0 ? v.x : k == 1 ? v.y : v.z; }
FUNC Vec3 add3(Vec3 a, Vec3 b) { return vec3(a.x + b.x, a.y + b.y, a.z + b.z); }
FUNC Vec3 sub3(Vec3 a, Vec3 b) { return vec3(a.x - b.x, a.y - b.y, a.z - b.z); }
FUNC Vec3 scale3(Vec3 a, Real s) { return vec3(a.x * s, a.y * s, a.z * s); }
FUNC Vec3 add_scaled3(Vec3 a, Real s, Vec3 b) { return vec3(fma(s, b.x, a.x), fma(s, b.y, a.y), fma(s, b.z, a.z)); }
FUNC Vec3 select3(Truth first, Vec3 a, Vec3 b) { return vec3(first ? a.x : b.x, first ? a.y : b.y, first ? a.z : b.z); }
FUNC Real dot3(Vec3 a, Vec3 b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }
FUNC Real squared3(Vec3 a) { return dot3(a, a); }
FUNC Real length3(Vec3 a) { return sqrt(dot3(a, a)); }
FUNC Vec3 unit3(Vec3 a) { return scale3(a, 1 / length3(a)); }

FUNC Vec3 cross3(Vec3 a, Vec3 b) {
  return vec3(fma(a.y, b.z, -(a.z * b.y)), fma(a.z, b.x, -(a.x * b.z)), fma(a.x, b.y, -(a.y * b.x)));
}

FUNC Mat3 mat3(Vec3 x, Vec3 y, Vec3 z) {
  const Mat3 m = {x, y, z};
  return m;
}

FUNC Vec3 row_of(Mat3 m, int k) { return k == 0 ? m.x : k == 1 ? m.y : m.z; }
FUNC Real entry_of(Mat3 m, int k) { return component(row_of(m, k / 3), k % 3); }  // row by row
FUNC Mat3 identity3(void) { return mat3(axis3(0), axis3(1), axis3(2)); }
FUNC Mat3 transposed(Mat3 m) { return mat3(vec3(m.x.x, m.y.x, m.z.x), vec3(m.x.y, m.y.y, m.z.y), vec3(m.x.z, m.y.z, m.z.z)); }
FUNC Mat3 outer_product(Vec3 a, Vec3 b) { return mat3(scale3(b, a.x), scale3(b, a.y), scale3(b, a.z)); }  // a b'
FUNC Mat3 cross_matrix(Vec3 a) { return mat3(vec3(0, -a.z, a.y), vec3(a.z, 0, -a.x), vec3(-a.y, a.x, 0)); }  // [a]x

FUNC Vec3 mat_vec(Mat3 m, Vec3 v) { return vec3(dot3(m.x, v), dot3(m.y, v), dot3(m.z, v)); }
FUNC Vec3 vec_mat(Vec3 v, Mat3 m) { return mat_vec(transposed(m), v); }  // v' m
FUNC Mat3 mat_mat(Mat3 a, Mat3 b) { return mat3(vec_mat(a.x, b), vec_mat(a.y, b), vec_mat(a.z, b)); }

FUNC Real trace3(Mat3 m) { return m.x.x + m.y.y + m.z.z; }
FUNC Vec3 longer3(Vec3 a, Vec3 b) { return select3(squared3(a) > squared3(b), a, b); }
FUNC Vec3 longest_row(Mat3 m) { return longer3(longer3(m.x, m.y), m.z); }  // of a matrix of rank 1, the most exact

// Matrices as vectors of nine.
FUNC void flatten(Real *nine, Mat3 m) { UNROLLED(k, 9) nine[k] = entry_of(m, k); }
FUNC Mat3 scale9(Mat3 m, Real s) { return mat3(scale3(m.x, s), scale3(m.y, s), scale3(m.z, s)); }
FUNC Mat3 add_scaled9(Mat3 a, Real s, Mat3 b) { return mat3(add_scaled3(a.x, s, b.x), add_scaled3(a.y, s, b.y), add_scaled3(a.z, s, b.z)); }
FUNC Mat3 select9(Truth first, Mat3 a, Mat3 b) { return mat3(select3(first, a.x, b.x), select3(first, a.y, b.y), select3(first, a.z, b.z)); }
FUNC Real dot9(Mat3 a, Mat3 b) { return dot3(a.x, b.x) + dot3(a.y, b.y) + dot3(a.z, b.z); }
FUNC Mat3 unit9(Mat3 m) { return scale9(m, 1 / sqrt(dot9(m, m))); }

// The cofactors are also the determinant's gradient.
FUNC Mat3 cofactors(Mat3 m) { return mat3(cross3(m.y, m.z), cross3(m.z, m.x), cross3(m.x, m.y)); }
FUNC Real triple_product(Vec3 a, Vec3 b, Vec3 c) { return dot3(a, cross3(b, c)); }
FUNC Real determinant(Mat3 m) { return triple_product(m.x, m.y, m.z); }
FUNC Mat3 inverse3(Mat3 m) { return scale9(transposed(cofactors(m)), 1 / determinant(m)); }
