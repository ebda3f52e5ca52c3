// Points in space, and rigid motions.
typedef struct { float x, y, z; } Vec;
typedef struct { Vec x, y, z, shift; } Motion;  // the rotation's rows, and the translation

FUNC Vec vec(float x, float y, float z) {
  const Vec v = {x, y, z};
  return v;
}

FUNC Vec vec_at(GLOBAL const float *p, int step) { return vec(p[0], p[step], p[2 * step]); }
FUNC Vec plus(Vec a, Vec b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
FUNC Vec minus(Vec a, Vec b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
FUNC Vec times(Vec a, float s) { return vec(a.x * s, a.y * s, a.z * s); }
FUNC float inner(Vec a, Vec b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }
FUNC Vec outer(Vec a, Vec b) { return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); }
FUNC Vec unit(Vec a) { return times(a, 1.0f / sqrt(inner(a, a))); }

// weights.x * a + weights.y * b + weights.z * c
FUNC Vec blend(Vec weights, Vec a, Vec b, Vec c) { return plus(times(a, weights.x), plus(times(b, weights.y), times(c, weights.z))); }

FUNC Vec turned(Motion m, Vec p) { return vec(inner(m.x, p), inner(m.y, p), inner(m.z, p)); }
FUNC Vec moved(Motion m, Vec p) { return plus(turned(m, p), m.shift); }
FUNC Vec moved_back(Motion m, Vec p) { return blend(minus(p, m.shift), m.x, m.y, m.z); }

// In memory a motion is a 3 x 4 matrix.
FUNC Motion motion_at(GLOBAL const float *p) {
  const Motion m = {vec_at(p, 1), vec_at(p + 4, 1), vec_at(p + 8, 1), vec_at(p + 3, 4)};
  return m;
}

FUNC void store_vec(GLOBAL float *p, int step, Vec v) { p[0] = v.x, p[step] = v.y, p[2 * step] = v.z; }

FUNC void store_motion(GLOBAL float *p, Motion m) {
  store_vec(p, 1, m.x), store_vec(p + 4, 1, m.y), store_vec(p + 8, 1, m.z), store_vec(p + 3, 4, m.shift);
}
