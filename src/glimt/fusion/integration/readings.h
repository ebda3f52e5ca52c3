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

FUNC Readings readings_at(GLOBAL const Reading *readings, Ints index) {
  const AlignedReading found = ((GLOBAL const AlignedReading *)readings)[index];
  return found.at;
}

FUNC void store_readings(GLOBAL Reading *out, Readings values, int room) {
  const AlignedReading aligned = {values};
  *(GLOBAL AlignedReading *)out = aligned;
}
#else
FUNC Readings readings_at(const Reading *readings, Ints index) {
  // Reading k goes to quarter k / 4 of rows[k % 4], so the transposition stays within each 128 bits.
  Ints rows[4], fields[4];
  UNROLLED(k, VECTOR) {
    const VECTOR_OF(int, 4) one = *(const VECTOR_OF(int, 4) *)(readings + (u32)index[k]);
    UNROLLED(f, 4) rows[k % 4][k / 4 * 4 + f] = one[f];
  }
#ifdef __x86_64__
  __asm__("" : "+v"(rows[0]), "+v"(rows[1]), "+v"(rows[2]), "+v"(rows[3]));  // or clang loads each word apart
#endif
  UNROLLED(f, 4) UNROLLED(k, VECTOR) fields[f][k] = rows[k % 4][k / 4 * 4 + f];
  return (Readings){bits_float(fields[0]), bits_float(fields[1]), bits_float(fields[2]), fields[3]};
}

FUNC void store_readings(Reading *out, Readings values, int room) {
  const Ints fields[4] = {float_bits(values.z), float_bits(values.slope_x), float_bits(values.slope_y), values.look};
  Ints rows[4];
  UNROLLED(row, 4) UNROLLED(i, VECTOR) rows[row][i] = fields[i % 4][(row * VECTOR + i) / 4];
  if (room >= VECTOR) {
    UNROLLED(row, 4) store_ints((int *)out + row * VECTOR, rows[row]);
  } else {
    __builtin_memcpy(out, rows, room * sizeof(Reading));
  }
}
#endif
