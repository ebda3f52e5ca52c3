// Scores how much each stored signature resembles the frame's: a bucket that both fill earns a point for
// each bit by which their codes' Hamming distance stays under FAR. A team takes TILE of the `count` signatures.
#include "pipelines/tracking/places/places.h"

#define FAR 13  // of 64 bits

// The set bits in each group of four. Adding pairs of bits first would overflow a signed int.
FUNC Ints bits_by_nibble(Ints v) { return (v & 0x11111111) + (v >> 1 & 0x11111111) + (v >> 2 & 0x11111111) + (v >> 3 & 0x11111111); }

FUNC Ints hamming_weight(Ints low, Ints high) {
  const Ints a = bits_by_nibble(low), b = bits_by_nibble(high);
  const Ints bytes = (a & 0x0f0f0f0f) + (a >> 4 & 0x0f0f0f0f) + (b & 0x0f0f0f0f) + (b >> 4 & 0x0f0f0f0f);
  const Ints halves = bytes + (bytes >> 16);
  return (halves + (halves >> 8)) & 0xff;
}

KERNEL(score_places)(GLOBAL const int *restrict signatures, GLOBAL const int *restrict own, GLOBAL int *restrict scores, int count) {
  SHARED int totals[TILE];
  const int first = TILE_X * TILE, here = min(TILE, count - first);
  FOR_TEAM(j, TILE) totals[j] = 0;
  team_sync();
  for (int j = 0; j < here; j++) {
    GLOBAL const int *other = signatures + (i64)(first + j) * SIGNATURE_WORDS;
    Ints points = splat_int(0);
    FOR_TEAM(i, BUCKETS / VECTOR) {
      const Ints low = load_ints(own + i * VECTOR), high = load_ints(own + BUCKETS + i * VECTOR);
      const Ints other_low = load_ints(other + i * VECTOR), other_high = load_ints(other + BUCKETS + i * VECTOR);
      const Ints earned = max(FAR - hamming_weight(low ^ other_low, high ^ other_high), splat_int(0));
      points += (low | high) != 0 ? earned : splat_int(0);  // a code is far from 0, so an empty bucket of the other earns none
    }
    int sum = 0;
    for (int k = 0; k < VECTOR; k++) sum += element(points, k);
    if (sum) shared_add(totals + j, sum);
  }
  team_sync();
  FOR_TEAM(j, here) scores[first + j] = totals[j];
}
