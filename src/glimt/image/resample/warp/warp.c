// Samples `frames` frames at the places of places.h. An image is `planes` frames in a row, and `fill` has a value for
// each channel of each. A matrix of `matrices`, or a table of `xy`, serves `frames_per_map` frames.
//
// A team makes a TILE_W x TILE_H tile of `together` frames, at most FRAMES, and finds their places once. A lane takes
// ROWS pixels of a column at a time, so that many loads are in flight.
#include "image/resample/warp/sampler.h"
#include "image/resample/warp/tile.h"

#if MAPPING == TABLE
#define PLACE(x, y) through_table(xy + (i64)min(y, out_height - 1) * out_width * 2, x, out_width)
#elif MAPPING == LENSES
#define PLACE(x, y) through_lenses(source, target, matrix, to_floats((x) + RAMP), splat(y))
#else
#define PLACE(x, y) through_matrix(matrix, to_floats((x) + RAMP), splat(y))
#endif

KERNEL(warp)(GLOBAL const IN *restrict src, GLOBAL OUT *restrict dst, GLOBAL const float *restrict fill,
             GLOBAL const float *restrict xy, GLOBAL const float *restrict matrices, Homography matrix, Camera source,
             Camera target, int width, int height, int inner_width, int inner_height, int out_width, int out_height,
             int frames, int together, int frames_per_map, int planes, int mode) {
  const int x0 = TILE_X * TILE_W, y0 = TILE_Y * TILE_H, first = TILE_Z * together, count = FRAMES == 1 ? 1 : min(together, frames - first);
  const int pitch = width * CHANNELS * (int)sizeof(IN);
  const i64 stride = (i64)height * width * CHANNELS;
  src += first * stride;
  if (MAPPING == MATRICES) matrix = ((GLOBAL const Homography *)matrices)[first / frames_per_map];
  if (MAPPING == TABLE) xy += first / frames_per_map * (i64)out_height * out_width * 2;

  Tile tile;
  tile.pitch = out_width * CHANNELS, tile.stride = (i64)out_height * tile.pitch;
  tile.corner = dst + first * tile.stride + (i64)y0 * tile.pitch + x0 * CHANNELS;
  tile.width = min(TILE_W, out_width - x0), tile.height = min(TILE_H, out_height - y0);
#if VECTOR == 1
  SHARED OUT staged[FRAMES * TILE_H * TILE_W * CHANNELS];
  tile.staged = staged;
#else
  SHARED Place row_places[TILE_W / VECTOR];  // ROWS is 1
#endif

  ROLLED SHARED_LOOP(j, LANE_Y, TEAM_Y, (tile.height + ROWS - 1) / ROWS, TILE_H / ROWS)
  FOR_X_UP_TO(i, (tile.width + VECTOR - 1) / VECTOR, TILE_W / VECTOR) {
#if VECTOR > 1
    // Finding a place and sampling there is too long a chain for a CPU to overlap with the next, so a row's places come first.
    if (i == 0) ROLLED for (int k = 0; k * VECTOR < tile.width; k++) row_places[k] = PLACE(x0 + k * VECTOR, y0 + j);
#endif
    const int x = i * VECTOR, y = j * ROWS;
    Place places[ROWS];
    Truth is_near_border = splat_int(0);
    UNROLLED(r, ROWS) {
#if VECTOR > 1
      places[r] = row_places[i];
#else
      places[r] = PLACE(x0 + x, y0 + y + r);
#endif
      is_near_border |= !is_inside(places[r], inner_width, inner_height);
    }
    if (__builtin_expect(!any_of(is_near_border), 1)) {
      ROLLED for (int f = 0; f < count; f++) {
        Floats pixels[ROWS][CHANNELS];
        UNROLLED(r, ROWS) sample_inside(pixels[r], src + f * stride, pitch, places[r]);
        UNROLLED(r, ROWS) put_pixels(tile, f, x, y + r, pixels[r], KEEPS_RANGE);
      }
    } else {
      ROLLED for (int r = 0; r < ROWS; r++) {
        const Place place = ROWS == 1 ? places[0] : PLACE(x0 + x, y0 + y + r);  // an index would spill `places`
        ROLLED for (int f = 0; f < count; f++) {
          Floats pixel[CHANNELS];
          sample_anywhere(pixel, src + f * stride, width, height, place, mode, fill + (planes > 1 ? (first + f) % planes * CHANNELS : 0));
          put_pixels(tile, f, x, y + r, pixel, 0);
        }
      }
    }
  }
  write_tile(tile, count);
}
