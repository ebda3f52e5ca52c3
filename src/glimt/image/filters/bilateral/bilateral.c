// The bilateral filter (Tomasi and Manduchi 1998): a mean that weights each pixel by a Gaussian of its distance, and by
// a Gaussian of its difference from the centre, summed over the channels. The `falloff`s give these as 2^(falloff * x^2).
//
// A team makes TILES tiles of TILE_W x TILE_H pixels of frame TILE_Z, one under another. A lane makes RUN rows of VECTOR
// pixels. It takes the window's columns from the left, and in each the centre row, then the pairs of rows around it.
//
// A small window's radius is the constant HALO, and its pixels come from a tile in team memory. For any other HALO is 0,
// and they come from the `planes` that bilateral_planes.c makes.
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

// The pair of neighbours of each of a lane's rows.
FUNC void add_pairs(Sums *sums, const Pixels *pairs, const Pixels *centres, IN_SHARED const float *table, float falloff, float nearness) {
  Sums terms[2 * RUN];
#if VECTOR > 1
  Floats weights[2 * RUN];
  UNROLLED(k, 2 * RUN) weights[k] = distance_of(pairs[k], centres[k / 2]);
  to_gaussians(weights, 2 * RUN, falloff);
  UNROLLED(k, 2 * RUN) terms[k] = term_with(weights[k], pairs[k], centres[k / 2]);
#else
  UNROLLED(k, 2 * RUN) terms[k] = term_of(pairs[k], centres[k / 2], table, falloff);
#endif
  UNROLLED(r, RUN) add_pair(&sums[r], terms[2 * r], terms[2 * r + 1], nearness);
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
  if (HALO) radius = HALO;
  src += (i64)TILE_Z * height * width * CHANNELS;
  dst += (i64)TILE_Z * height * width * CHANNELS;
  FOR_TEAM(k, 2 * radius + 1) nearness[k] = element(gaussian(splat(k - radius), space_falloff), 0);
#if COPIES
  SHARED float table[LEVELS * COPIES];
  FOR_TEAM(level, LEVELS) {
    const float weight = gaussian((float)level, value_falloff);
    float4 four;
    four.x = four.y = four.z = four.w = weight;
    IN_SHARED float *copies = table + level * COPIES;
    if (COPIES == 1) *copies = weight;
    else UNROLLED(k, COPIES / 4) *(IN_SHARED float4 *)(copies + 4 * (level + k) % COPIES) = four;  // lanes start in different banks
  }
#else
  IN_SHARED const float *table = nearness;  // unused
#endif

  const int first_row = TILE_Y * TILES * TILE_H, end_row = min(height, first_row + TILES * TILE_H);
#if HALO && VECTOR == 1
  SHARED int source_rows[TILES * TILE_H + 2 * HALO], source_columns[SPAN];
  FOR_TEAM(k, TILES * TILE_H + 2 * HALO) source_rows[k] = max(0, border_index(first_row - HALO + k, height, mode));
  FOR_TEAM(k, SPAN) source_columns[k] = max(0, border_index(x0 - HALO + k, width, mode));
  team_sync();
  Fetched fetched;
  fetch(&fetched, src, frame, source_rows, source_columns);
#endif

  ROLLED for (int y0 = first_row; y0 < end_row; y0 += TILE_H) {
    const int tile_h = min(TILE_H, height - y0);
#if HALO && VECTOR == 1
    if (mode == CONSTANT) store_fetched(tile, &fetched, frame, y0 - HALO, x0 - HALO, true);
    else store_fetched(tile, &fetched, frame, y0 - HALO, x0 - HALO, false);
    if (y0 + TILE_H < end_row) fetch(&fetched, src, frame, source_rows + y0 + TILE_H - first_row, source_columns);
#elif HALO
    fill_tile(tile, src, frame, y0 - HALO, x0 - HALO);
#endif
#if HALO
#define PIXELS_AT(dy, dx) pixels_at(tile + (HALO + j * RUN + (dy)) * SPAN + HALO + i * VECTOR + (dx), ROWS * SPAN)
#else
    GLOBAL const Stored *corner = (GLOBAL const Stored *)planes + ((i64)TILE_Z * rows + y0) * CHANNELS * pitch + x0 + radius;
#define PIXELS_AT(dy, dx) pixels_at(advance(corner + i * VECTOR + (dx), radius + j * RUN + (dy), 4 * CHANNELS * pitch), pitch)
#endif
    team_sync();

    ROLLED FOR_Y(j, (tile_h + RUN - 1) / RUN) ROLLED FOR_X_UP_TO(i, (tile_w + VECTOR - 1) / VECTOR, TILE_W / VECTOR) {
      Pixels centres[RUN], pairs[2 * RUN];
      Sums sums[RUN] = {0};
      UNROLLED(r, RUN) centres[r] = PIXELS_AT(r, 0);
#define TERM(r, dy, dx) term_of(PIXELS_AT((r) + (dy), dx), centres[r], table, value_falloff)
      int reach = DISK ? 0 : radius;  // of a column, up and down
#if HALO && HALO <= UNROLLED_HALO
      _Pragma("unroll")
#else
      ROLLED
#endif
      for (int dx = -radius; dx <= radius; dx++) {
        const float across = nearness[radius + dx];
        if ((VECTOR > 1 || (HALO && HALO <= UNROLLED_HALO)) && dx == 0) UNROLLED(r, RUN) add_one(&sums[r], centre_term(centres[r]), across);
        else UNROLLED(r, RUN) add_one(&sums[r], TERM(r, 0, dx), across);
#if HALO
        _Pragma("unroll") for (int dy = 1; dy <= HALO; dy++) {
          if (DISK && dx * dx + dy * dy > HALO * HALO) break;
          UNROLLED(k, 2 * RUN) pairs[k] = PIXELS_AT(k / 2 + (k % 2 ? dy : -dy), dx);
          add_pairs(sums, pairs, centres, table, value_falloff, across * nearness[HALO + dy]);
        }
#else
        while (DISK && dx * dx + (reach + 1) * (reach + 1) <= radius * radius) reach++;
        while (DISK && dx * dx + reach * reach > radius * radius) reach--;
        int dy = 1;
        ROLLED for (; VECTOR == 1 && dy + 3 <= reach; dy += 4) {  // four pairs of rows share their loads
          Pixels above[RUN + 3], below[RUN + 3];
          UNROLLED(k, RUN + 3) above[k] = PIXELS_AT(k - 3 - dy, dx), below[k] = PIXELS_AT(k + dy, dx);
          UNROLLED(k, 4) UNROLLED(r, RUN) {
            const Sums upper = term_of(above[r + 3 - k], centres[r], table, value_falloff);
            const Sums lower = term_of(below[r + k], centres[r], table, value_falloff);
            add_pair(&sums[r], upper, lower, across * nearness[radius + dy + k]);
          }
        }
        ROLLED for (; dy <= reach; dy++) {
          UNROLLED(k, 2 * RUN) pairs[k] = PIXELS_AT(k / 2 + (k % 2 ? dy : -dy), dx);
          add_pairs(sums, pairs, centres, table, value_falloff, across * nearness[radius + dy]);
        }
#endif
      }
      UNROLLED(r, RUN) if (j * RUN + r < tile_h) store_means(dst, src, frame, y0 + j * RUN + r, x0 + i * VECTOR, sums[r], centres[r]);
    }
    team_sync();  // the next tile overwrites this one
  }
}
