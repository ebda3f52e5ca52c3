// The bilateral filter (Tomasi and Manduchi 1998): a mean that weights each pixel by a Gaussian of its distance, and by
// a Gaussian of its difference from the centre, summed over the channels. The `falloff`s give these as 2^(falloff * x^2).
//
// A team makes TILES tiles of TILE_W x TILE_H pixels of frame TILE_Z, one under another. A lane makes RUN rows of VECTOR
// pixels. It takes the window's columns from the left, and in each the centre row, then the pairs of rows around it.
//
// HALO is the radius if UNROLLS, and otherwise at least that. With a HALO of 0, for windows too large for team memory,
// it reads the `planes` that bilateral_planes.c makes.
#include "image/filters/bilateral/pixels.h"
#include "primitives/maths/elementary.h"
#include "primitives/pixels/store.h"

#define SPAN ((TILE_W + 2 * HALO + VECTOR - 1) / VECTOR * VECTOR)
#define ROWS (TILE_H + 2 * HALO)
// Bytes are summed as they are. Other types are summed as differences from the centre, so that flat areas stay exact.
#define SUMS_DIFFERENCES (OUT_HIGHEST != 255)

typedef struct { Floats weight, of[CHANNELS]; } Sums;

// 2^(falloff * distance^2) within 3e-6 relatively, or 0 where it is under 2^-36, which keeps denormals out of the sums.
// Most of the time goes here, so this has a shorter polynomial than power_of_two.
FUNC Floats gaussian(Floats distance, float falloff) {
  const Floats square = distance * distance, rounded = fma(square, splat(falloff), splat(ROUNDER));
  const Floats fraction = fma(square, splat(falloff), ROUNDER - rounded);
  Floats p = splat(0.00958285306f);
  p = fma(p, fraction, splat(0.0559064247f));
  p = fma(p, fraction, splat(0.240240986f));
  p = fma(p, fraction, splat(0.693124193f));
  p = fma(p, fraction, splat(1.0f));
  const Floats weight = bits_float(float_bits(p) + (float_bits(rounded) << 23));
  return rounded > ROUNDER - 36.0f ? weight : splat(0);
}

// From the pixel at (top, left).
FUNC void fill_tile(IN_SHARED Stored *tile, GLOBAL const OUT *src, Frame frame, int top, int left) {
  enum { ACROSS = SPAN / VECTOR, COUNT = ROWS * ACROSS };
  if (VECTOR == 1 && top >= 0 && left >= 0 && top + ROWS <= frame.height && left + SPAN <= frame.width) {
    _Pragma("unroll 12") for (int done = 0; done < COUNT; done += TEAM) {  // with no branch, the loads overlap
      const u32 k = min(done + LANE, COUNT - 1);
      const Pixels pixels = prepared(inner_pixels(src, frame, top + k / ACROSS, left + k % ACROSS), frame);
      UNROLLED(c, CHANNELS) if (done + LANE < COUNT) store_floats(tile + c * ROWS * SPAN + k, pixels.of[c]);
    }
    return;
  }
  // Only as much as the frame's pixels reach, so that a small frame does not pay for a whole tile.
  ROLLED FOR_Y(j, min(ROWS, frame.height + HALO + RUN - 1 - top)) {
    ROLLED FOR_X(i, min(ACROSS, (frame.width + HALO - left + 2 * VECTOR - 2) / VECTOR)) {
      const Pixels pixels = prepared(any_pixels(src, frame, top + j, left + i * VECTOR), frame);
      UNROLLED(c, CHANNELS) store_floats(tile + (c * ROWS + j) * SPAN + i * VECTOR, pixels.of[c]);
    }
  }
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

// A neighbour's weight by its difference alone, and what that weight multiplies.
FUNC Sums term_of(Pixels pixels, Pixels centre, IN_SHARED const float *table, float falloff) {
  Sums term;
#if COPIES
  int offset = LANE % COPIES * 4;
  UNROLLED(c, CHANNELS) offset = add_difference(offset, pixels.of[c], centre.of[c]);
  term.weight = *(IN_SHARED const float *)((IN_SHARED const u8 *)table + offset);
  UNROLLED(c, CHANNELS) term.of[c] = (float)pixels.of[c];
#else
  Floats distance = pixels.of[0] - centre.of[0];
  UNROLLED(c, CHANNELS - 1) distance = fabs(distance) + fabs(pixels.of[c + 1] - centre.of[c + 1]);
  term.weight = gaussian(distance, falloff);
  UNROLLED(c, CHANNELS) term.of[c] = SUMS_DIFFERENCES ? pixels.of[c] - centre.of[c] : pixels.of[c];
#endif
  return term;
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

KERNEL(bilateral)(GLOBAL const OUT *restrict src, GLOBAL OUT *restrict dst, int width, int height, int radius, int mode,
                  float cval, float hole, float space_falloff, float value_falloff,
                  GLOBAL const int *restrict planes, int rows, int pitch) {
  SHARED Stored tile[HALO ? CHANNELS * ROWS * SPAN : 1];
  SHARED float nearness[2 * (HALO ? HALO : LARGEST_RADIUS) + 1];
  const Frame frame = {width, height, mode, cval, hole};
  const int x0 = TILE_X * TILE_W, tile_w = min(TILE_W, width - x0);
  if (UNROLLS) radius = HALO;
  src += (i64)TILE_Z * height * width * CHANNELS;
  dst += (i64)TILE_Z * height * width * CHANNELS;
  FOR_TEAM(k, 2 * radius + 1) nearness[k] = element(gaussian(splat(k - radius), space_falloff), 0);
#if COPIES
  SHARED float table[LEVELS * COPIES];
  FOR_TEAM(level, LEVELS) {
    const float weight = gaussian((float)level, value_falloff);
    UNROLLED(k, COPIES) table[level * COPIES + (level + k) % COPIES] = weight;  // lanes start in different banks
  }
#else
  IN_SHARED const float *table = nearness;  // unused
#endif

  ROLLED for (int y0 = TILE_Y * TILES * TILE_H; y0 < min(height, (TILE_Y + 1) * TILES * TILE_H); y0 += TILE_H) {
    const int tile_h = min(TILE_H, height - y0);
#if HALO
    fill_tile(tile, src, frame, y0 - HALO, x0 - HALO);
#define PIXELS_AT(dy, dx) pixels_at(tile + (HALO + j * RUN + (dy)) * SPAN + HALO + i * VECTOR + (dx), ROWS * SPAN)
#else
    GLOBAL const Stored *corner = (GLOBAL const Stored *)planes + ((i64)TILE_Z * rows + y0) * CHANNELS * pitch + x0 + radius;
#define PIXELS_AT(dy, dx) pixels_at(advance(corner + i * VECTOR + (dx), radius + j * RUN + (dy), 4 * CHANNELS * pitch), pitch)
#endif
    team_sync();

    ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) ROLLED FOR_X_UP_TO(i, (tile_w + VECTOR - 1) / VECTOR, TILE_W / VECTOR) {
      Pixels centres[RUN];
      Sums sums[RUN] = {0};
      UNROLLED(r, RUN) centres[r] = PIXELS_AT(r, 0);
#define TERM(r, dy, dx) term_of(PIXELS_AT((r) + (dy), dx), centres[r], table, value_falloff)
#if UNROLLS && VECTOR > 1 && HALO <= 2
      _Pragma("unroll")
#else
      ROLLED
#endif
      for (int dx = -radius; dx <= radius; dx++) {
        const float across = nearness[radius + dx];
        if (VECTOR > 1 && dx == 0) UNROLLED(r, RUN) add_one(&sums[r], centre_term(centres[r]), across);
        else UNROLLED(r, RUN) add_one(&sums[r], TERM(r, 0, dx), across);
#if UNROLLS
        _Pragma("unroll")
#endif
        for (int dy = 1; dy <= radius; dy++) {
          if (DISK && dx * dx + dy * dy > radius * radius) break;
          UNROLLED(r, RUN) add_pair(&sums[r], TERM(r, -dy, dx), TERM(r, dy, dx), across * nearness[radius + dy]);
        }
      }
      UNROLLED(r, RUN) if (j * RUN + r < tile_h) store_means(dst, src, frame, y0 + j * RUN + r, x0 + i * VECTOR, sums[r], centres[r]);
    }
    team_sync();  // the next tile overwrites this one
  }
}
