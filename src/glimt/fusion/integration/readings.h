// A prepared depth pixel. It has 16 bytes, so a voxel fetches all that it needs with one load.
//
//   z                 in metres; 0 for no reading
//   slope_x, slope_y  the change of z from one pixel to the next
//   look              red, green and blue in its low bytes, then the weight, then HAS_COLOR
#define WEIGHT_SHIFT 24
#define MOST_WEIGHT 127
#define HAS_COLOR (-LARGEST_INT - 1)  // the sign bit

typedef struct { float z, slope_x, slope_y; int look; } Reading;
typedef struct { Floats z, slope_x, slope_y; Ints look; } Readings;

// `readings_at` gathers. `store_readings` writes adjacent ones, but at most `room`.
#if VECTOR == 1
typedef struct __attribute__((aligned(16))) { Readings at; } AlignedReading;

FUNC Readings readings_at(GLOBAL const Reading *readings, const Ints *index) {
  const AlignedReading found = ((GLOBAL const AlignedReading *)readings)[*index];
  return found.at;
}

FUNC void store_readings(GLOBAL Reading *out, Readings values, int room) {
  const AlignedReading aligned = {values};
  *(GLOBAL AlignedReading *)out = aligned;
}
#else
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

// Swaps a vector's number with an element's place in its quad. Reading k is quad k / 4 of vector k % 4.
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

FUNC Readings readings_at(const Reading *readings, const Ints *index) {
  Ints v[4];
  UNROLLED(k, VECTOR) {
    const Quad one = *(const Quad *)(readings + ((const u32 *)index)[k]);
    UNROLLED(field, 4) v[k % 4][k / 4 * 4 + field] = one[field];
  }
#ifdef __x86_64__
  __asm__("" : "+v"(v[0]), "+v"(v[1]), "+v"(v[2]), "+v"(v[3]));  // or clang loads each word apart
#endif
  transpose_quads(v);
  return (Readings){bits_float(v[0]), bits_float(v[1]), bits_float(v[2]), v[3]};
}

FUNC void store_readings(Reading *out, Readings values, int room) {
  Ints v[4] = {float_bits(values.z), float_bits(values.slope_x), float_bits(values.slope_y), values.look};
  transpose_quads(v);
  UNROLLED(k, VECTOR) {
    const int first = k / 4 * 4;
    if (k < room) *(Quad *)(out + k) = (Quad){v[k % 4][first], v[k % 4][first + 1], v[k % 4][first + 2], v[k % 4][first + 3]};
  }
}
#endif
