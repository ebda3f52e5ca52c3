// Orientation assignment, from a histogram of gradients (Lowe 2004, section 5).
// Finds up to `most` dominant gradient directions around each sorted point, strongest first. A point with
// the same key as the one before is a duplicate, and gets none. A team takes one point of frame TILE_Y at a time.
#include "features/sift/sift.h"
#include "features/sift/gradient.h"

#define BINS 36
#define FOR_BINS(b) FOR_TEAM_UP_TO(b, BINS, BINS)
enum { EVEN_PEAKS, ODD_PEAKS, HIGHEST };  // a bit for each bin that gives a direction; the highest bin's value

FUNC void vote(IN_SHARED int *votes, GLOBAL const float *centre, Octave octave, Place place, float scale) {
  const int radius = (int)rint(4.5f * scale);
  const float sigma = 1.5f * scale, falloff = -0.5f * LOG2_E / (sigma * sigma), unit = vote_unit(2.6f * sigma + 1.0f);
  const int left = max(-radius, 1 - place.x), right = min(radius, octave.width - 2 - place.x);
  const int top = max(-radius, 1 - place.y), bottom = min(radius, octave.height - 2 - place.y);
  for (int dy = top - 1; dy <= bottom + 1; dy++) prefetch_row(centre + dy * octave.pitch, left - 1, right + 1);
  FOR_Y(j, bottom - top + 1) FOR_X(i, (right - left + VECTOR) / VECTOR) {
    const int dx = left + i * VECTOR, dy = top + j;
    const Polar gradient = gradient_at(centre + (dy * octave.pitch - place.x), place.x + dx, octave.pitch, 1.0f, 1.0f);
    const Floats weight = power_of_two(falloff * to_floats((dx + RAMP) * (dx + RAMP) + dy * dy));
    const Ints bin = round_product(gradient.turns, splat(BINS)), votes_now = dx + RAMP <= right;
    int slots[VECTOR], amounts[VECTOR];
    store_ints(slots, votes_now ? (bin < 0 ? bin + BINS : bin) * COPIES + (LANE + RAMP) % COPIES : RAMP);
    store_ints(amounts, votes_now ? round_product(gradient.length, unit * weight) : splat_int(0));
    ROLLED for (int k = 0; k < VECTOR; k++) shared_add(votes + slots[k], amounts[k]);
  }
}

FUNC float around(IN_SHARED const float *bins, int bin) { return bins[bin < 0 ? bin + BINS : bin < BINS ? bin : bin - BINS]; }

KERNEL(find_orientations)(GLOBAL const float *restrict levels, GLOBAL const i64 *restrict octaves,
                          GLOBAL const float *restrict points, GLOBAL const u64 *restrict places,
                          GLOBAL const u64 *restrict keys, GLOBAL const int *restrict order,
                          GLOBAL const int *restrict status, GLOBAL float *restrict angles,
                          GLOBAL int *restrict angle_counts, GLOBAL int *restrict block_totals,
                          int capacity, int blocks, int most) {
  SHARED int votes[BINS * COPIES];  // COPIES of each bin, so that neighbouring lanes do not collide
  SHARED float raw[BINS], smooth[BINS];
  SHARED int found[3];
  const i64 list = (i64)TILE_Y * capacity;
  points += list * POINT_FIELDS, places += list, keys += list, order += list;
  angles += list * most, angle_counts += list, block_totals += TILE_Y * blocks;
  FOR_TILES(index, status[TILE_Y * COUNTERS + POINTS]) {
    const int point = order[index];
    const Place place = unpacked_place(places[point]);
    const Octave octave = octave_at(octaves, place.octave, TILE_Y);
    clear_votes(votes, BINS * COPIES);
    team_sync();
    if (index == 0 || keys[index] != keys[index - 1])
      vote(votes, levels + index_of(octave, place), octave, place, points[(i64)point * POINT_FIELDS + POINT_SCALE]);
    team_sync();
    FOR_BINS(b) {
      int sum = 0;
      UNROLLED(c, COPIES) sum += votes[b * COPIES + c];
      raw[b] = (float)sum;
      if (b < 3) found[b] = 0;
    }
    team_sync();
    FOR_BINS(b) {
      smooth[b] = around(raw, b - 2) + around(raw, b + 2) + 4.0f * (around(raw, b - 1) + around(raw, b + 1)) + 6.0f * raw[b];
      shared_max(found + HIGHEST, float_bits(smooth[b]));  // it is not negative, so its bits order as it does
    }
    team_sync();
    FOR_BINS(b) {
      const bool is_peak = smooth[b] > around(smooth, b - 1) && smooth[b] > around(smooth, b + 1);
      if (is_peak && smooth[b] >= 0.8f * bits_float(found[HIGHEST])) shared_add(found + b % 2, 1 << b / 2);
    }
    team_sync();

    const int count = min(count_bits(found[EVEN_PEAKS]) + count_bits(found[ODD_PEAKS]), most);
    if (LANE == 0) angle_counts[index] = count, global_add(block_totals + index / BLOCK, count);
    FOR_BINS(b) if (found[b % 2] >> b / 2 & 1) {
      int rank = 0;
      UNROLLED(parity, 2) ROLLED for (u32 left = found[parity]; left; left &= left - 1) {
        const int other = 2 * lowest_bit(left) + parity;
        rank += smooth[other] > smooth[b] || (smooth[other] == smooth[b] && other < b);
      }
      if (rank < count) {
        const float before = around(smooth, b - 1), after = around(smooth, b + 1);
        const float bin = b + 0.5f * (before - after) / ((before - smooth[b]) + (after - smooth[b]));
        const float angle = (bin < 0.0f ? bin + BINS : bin) * (TWO_PI / BINS);
        angles[(i64)index * most + rank] = angle < TWO_PI ? angle : 0.0f;
      }
    }
  }
}
