// For the CPU: vectors taken as groups of four ints, which it shuffles cheaply.
#if VECTOR > 1
typedef VECTOR_OF(int, 4) Quad;

// The same shuffle of every four elements. Those of the second vector count from VECTOR.
#define FOUR(first, a, b, c, d) first + a, first + b, first + c, first + d
#if VECTOR == 4
#define EACH_QUAD(...) FOUR(0, __VA_ARGS__)
#elif VECTOR == 8
#define EACH_QUAD(...) FOUR(0, __VA_ARGS__), FOUR(4, __VA_ARGS__)
#else
#define EACH_QUAD(...) FOUR(0, __VA_ARGS__), FOUR(4, __VA_ARGS__), FOUR(8, __VA_ARGS__), FOUR(12, __VA_ARGS__)
#endif

// Swaps a vector's number with an element's place in its quad. Element k of the four vectors becomes
// quad k / 4 of vector k % 4.
FUNC void transpose_quads(Ints *v) {
  Ints pairs[4];
  UNROLLED(i, 2) {
    pairs[i] = __builtin_shufflevector(v[2 * i], v[2 * i + 1], EACH_QUAD(0, VECTOR, 1, VECTOR + 1));
    pairs[2 + i] = __builtin_shufflevector(v[2 * i], v[2 * i + 1], EACH_QUAD(2, VECTOR + 2, 3, VECTOR + 3));
  }
  UNROLLED(i, 2) {
    v[2 * i] = __builtin_shufflevector(pairs[2 * i], pairs[2 * i + 1], EACH_QUAD(0, 1, VECTOR, VECTOR + 1));
    v[2 * i + 1] = __builtin_shufflevector(pairs[2 * i], pairs[2 * i + 1], EACH_QUAD(2, 3, VECTOR + 2, VECTOR + 3));
  }
}

// Element k of the four vectors, after transpose_quads.
FUNC Quad quad_of(const Ints *v, int k) {
  const int first = k / 4 * 4;
  return (Quad){v[k % 4][first], v[k % 4][first + 1], v[k % 4][first + 2], v[k % 4][first + 3]};
}
#endif
