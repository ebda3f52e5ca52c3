// The bilateral filter (Tomasi and Manduchi 1998): a mean that weights each pixel by a Gaussian of its distance, and by
// a Gaussian of its difference from the centre, summed over the channels. The `falloff`s give these as 2^(falloff * x^2).
//
// A team makes TILES tiles of TILE_W x TILE_H pixels of frame TILE_Z, one under another. A lane makes RUN rows of VECTOR
// pixels. It takes the window's columns from the left, and in each the centre row, then the pairs of rows around it.
//
// A small window's radius is the constant HALO, and its pixels come from a tile in team memory. For any other HALO is 0,
// and they come from the `planes` that bilateral_planes.c makes.
#include "image/filters/bilateral/sums.h"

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
