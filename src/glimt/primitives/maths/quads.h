// For the CPU: vectors taken as groups of four ints, which it shuffles cheaply.
#if VECTOR > 1
typedef VECTOR_OF(int, 4) Quad;

// The same shuffle of every four elements, in vectors of n. Those of `y` count from n.
#define QUAD_FROM(first, a, b, c, d) first + a, first + b, first + c, first + d
#define QUADS_OF_4(...) QUAD_FROM(0, __VA_ARGS__)
#define QUADS_OF_8(...) QUADS_OF_4(__VA_ARGS__), QUAD_FROM(4, __VA_ARGS__)
#define QUADS_OF_16(...) QUADS_OF_8(__VA_ARGS__), QUAD_FROM(8, __VA_ARGS__), QUAD_FROM(12, __VA_ARGS__)
#define SHUFFLE_QUADS(n, x, y, ...) __builtin_shufflevector(x, y, PASTE(QUADS_OF_, n)(__VA_ARGS__))

// Swaps a vector's number with an element's place in its quad. Element k of the four vectors becomes
// quad k / 4 of vector k % 4.
#define DEFINE_QUAD_TRANSPOSE(name, Vector, n)                                             \
  FUNC void name(Vector *v) {                                                              \
    Vector pairs[4];                                                                       \
    UNROLLED(i, 2) {                                                                       \
      pairs[i] = SHUFFLE_QUADS(n, v[2 * i], v[2 * i + 1], 0, n, 1, n + 1);                 \
      pairs[2 + i] = SHUFFLE_QUADS(n, v[2 * i], v[2 * i + 1], 2, n + 2, 3, n + 3);         \
    }                                                                                      \
    UNROLLED(i, 2) {                                                                       \
      v[2 * i] = SHUFFLE_QUADS(n, pairs[2 * i], pairs[2 * i + 1], 0, 1, n, n + 1);         \
      v[2 * i + 1] = SHUFFLE_QUADS(n, pairs[2 * i], pairs[2 * i + 1], 2, 3, n + 2, n + 3); \
    }                                                                                      \
  }
DEFINE_QUAD_TRANSPOSE(transpose_quads, Ints, VECTOR)

// Fills four vectors with the elements of the quads at these indices, which are at least 0.
FUNC void gather_quads(Ints *v, const void *quads, Ints index) {
  UNROLLED(k, VECTOR) {
    const Quad one = ((const Quad *)quads)[(u32)index[k]];
    UNROLLED(field, 4) v[k % 4][k / 4 * 4 + field] = one[field];
  }
  UNROLLED(k, 4) v[k] = opaque(v[k]);  // or clang loads each word apart
  transpose_quads(v);
}

// Element k of the four vectors, after transpose_quads.
FUNC Quad quad_of(const Ints *v, int k) {
  const int first = k / 4 * 4;
  return (Quad){v[k % 4][first], v[k % 4][first + 1], v[k % 4][first + 2], v[k % 4][first + 3]};
}
#endif
