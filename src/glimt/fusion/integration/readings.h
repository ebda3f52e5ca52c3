// A prepared depth pixel. It has 16 bytes, so a voxel fetches all that it needs with one load.
//
//   z                 in metres; 0 for no reading
//   slope_x, slope_y  the change of z from one pixel to the next
//   look              red, green and blue in its low bytes, then the weight, then HAS_COLOR
#include "primitives/maths/quads.h"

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
FUNC Readings readings_at(const Reading *readings, const Ints *index) {
  Ints v[4];
  gather_quads(v, readings, *index);
  return (Readings){bits_float(v[0]), bits_float(v[1]), bits_float(v[2]), v[3]};
}

FUNC void store_readings(Reading *out, Readings values, int room) {
  Ints v[4] = {float_bits(values.z), float_bits(values.slope_x), float_bits(values.slope_y), values.look};
  transpose_quads(v);
  UNROLLED(k, VECTOR) if (k < room) *(Quad *)(out + k) = quad_of(v, k);
}
#endif
