// The bilateral filter's arithmetic: the weights, their sums, and the means that come of them.
#include "image/filters/bilateral/tile.h"
#include "primitives/maths/elementary.h"
#include "primitives/pixels/store.h"

// Bytes are summed as they are. Other types are summed as differences from the centre, so that flat areas stay exact.
#define SUMS_DIFFERENCES (OUT_HIGHEST != 255)

typedef struct { Floats weight, of[CHANNELS]; } Sums;

// Turns each distance into 2^(falloff * distance^2) within 3e-6 relatively, or 0 where that is under 2^-36, which keeps
// denormals out of the sums. Most of the time goes here, so this has a shorter polynomial than power_of_two, and takes each
// step for all values together: a CPU does not look far enough ahead to overlap such long chains by itself.
FUNC void to_gaussians(Floats *values, int count, float falloff) {
  Floats rounded[2 * RUN], fractions[2 * RUN];
  UNROLLED(k, count) values[k] *= values[k];
  UNROLLED(k, count) rounded[k] = fma(values[k], splat(falloff), splat(ROUNDER));
  UNROLLED(k, count) fractions[k] = fma(values[k], splat(falloff), ROUNDER - rounded[k]);
  UNROLLED(k, count) values[k] = fma(splat(0.00958285306f), fractions[k], splat(0.0559064247f));
  UNROLLED(k, count) values[k] = fma(values[k], fractions[k], splat(0.240240986f));
  UNROLLED(k, count) values[k] = fma(values[k], fractions[k], splat(0.693124193f));
  UNROLLED(k, count) values[k] = fma(values[k], fractions[k], splat(1.0f));
  UNROLLED(k, count) values[k] = bits_float(float_bits(values[k]) + (float_bits(rounded[k]) << 23));
  UNROLLED(k, count) values[k] = rounded[k] > ROUNDER - 36.0f ? values[k] : splat(0);
}

FUNC Floats gaussian(Floats distance, float falloff) {
  to_gaussians(&distance, 1, falloff);
  return distance;
}

#if HALO
FUNC Pixels pixels_at(IN_SHARED const Stored *first, int plane_size) {
#else
FUNC Pixels pixels_at(GLOBAL const Stored *first, int plane_size) {
#endif
  Pixels pixels;
  UNROLLED(c, CHANNELS) pixels.of[c] = load_values(first + c * plane_size);
  return pixels;
}

#if !COPIES
// Of one channel, it may be negative.
FUNC Floats distance_of(Pixels pixels, Pixels centre) {
  Floats distance = pixels.of[0] - centre.of[0];
  if (CHANNELS > 1) distance = fabs(distance);
  UNROLLED(c, CHANNELS - 1) distance += fabs(pixels.of[c + 1] - centre.of[c + 1]);
  return distance;
}

FUNC Sums term_with(Floats weight, Pixels pixels, Pixels centre) {
  Sums term = {weight};
  UNROLLED(c, CHANNELS) term.of[c] = SUMS_DIFFERENCES ? pixels.of[c] - centre.of[c] : pixels.of[c];
  return term;
}
#endif

// A neighbour's weight by its difference alone, and what that weight multiplies.
FUNC Sums term_of(Pixels pixels, Pixels centre, IN_SHARED const float *table, float falloff) {
#if COPIES
  Sums term;
  int offset = LANE % COPIES * 4;
  UNROLLED(c, CHANNELS) offset = add_difference(offset, pixels.of[c], centre.of[c]);
  term.weight = *(IN_SHARED const float *)((IN_SHARED const u8 *)table + offset);
  UNROLLED(c, CHANNELS) term.of[c] = (float)pixels.of[c];
  return term;
#else
  return term_with(gaussian(distance_of(pixels, centre), falloff), pixels, centre);
#endif
}

// What term_of gives for the centre itself.
FUNC Sums centre_term(Pixels centre) {
  Sums term = {splat(1)};
  if (!SUMS_DIFFERENCES) UNROLLED(c, CHANNELS) term.of[c] = centre.of[c];
  return term;
}

FUNC void add_one(Sums *sums, Sums term, float nearness) {
  const Floats weight = term.weight * nearness;
  sums->weight += weight;
  UNROLLED(c, CHANNELS) sums->of[c] = fma(weight, term.of[c], sums->of[c]);
}

// Two neighbours at the same distance share the multiplication by its weight.
FUNC void add_pair(Sums *sums, Sums a, Sums b, float nearness) {
  sums->weight = fma(a.weight + b.weight, splat(nearness), sums->weight);
  UNROLLED(c, CHANNELS) sums->of[c] = fma(fma(a.weight, a.of[c], b.weight * b.of[c]), splat(nearness), sums->of[c]);
}

FUNC void store_means(GLOBAL OUT *dst, GLOBAL const OUT *src, Frame frame, int y, int x, Sums sums, Pixels centre) {
  const int count = VECTOR == 1 ? 1 : min(VECTOR, frame.width - x);
  const Floats inverse = 1.0f / (sums.weight * SCALE);
  Floats means[CHANNELS];
  UNROLLED(c, CHANNELS) means[c] = sums.of[c] * inverse;
#if SUMS_DIFFERENCES
  UNROLLED(c, CHANNELS) means[c] += centre.of[c];
#endif
#if HAS_HOLES
  if (any_of(centre.of[0] == FAR)) {
    const Pixels given = any_pixels(src, frame, y, x);
    UNROLLED(c, CHANNELS) means[c] = centre.of[0] == FAR ? given.of[c] : means[c];
  }
#endif
#if VECTOR > 1 && STEP > 1
  Floats in_order[CHANNELS];
  join_channels(in_order, means);
  UNROLLED(c, CHANNELS) store_some(PLACE_IN(dst, y, x, 0) + c * VECTOR, in_order[c], count * CHANNELS - c * VECTOR);
#else
  UNROLLED(c, CHANNELS) store_some(PLACE_IN(dst, y, x, c), means[c], count);
#endif
}
