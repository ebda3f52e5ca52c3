// Turns the sums of x and y of `count` components into the bits of their float64 means, in place.
// A team takes TILE components.

// sum / area, correctly rounded. It works in integers, since not every device has float64.
// The area is below 2^31, and the quotient below 2^28.
FUNC u64 quotient_bits(u64 sum, u64 area) {
  if (sum == 0) return 0;
  // From an estimate of the quotient's exponent, scale until it lies in 2^28..2^29.
  int exponent = (float_bits((float)sum / (float)area) >> 23) - 127;
  exponent -= (sum << (28 - exponent)) < (area << 28);
  exponent += (sum << (28 - exponent)) >= (area << 29);
  const u64 scaled = sum << (28 - exponent), high = scaled / area;
  const u64 rest = (scaled - high * area) << 24, low = rest / area, remainder = rest - low * area;
  const u64 digits = high << 24 | low;
  const bool rounds_up = 2 * remainder + (digits & 1) > area;  // halves go to even
  return ((u64)(exponent + 1022) << 52) + digits + rounds_up;  // the leading 1 completes the exponent
}

KERNEL(find_centroids)(GLOBAL const int *restrict areas, GLOBAL u64 *restrict sums, i64 count) {
  const i64 first = (i64)TILE_X * TILE;
  FOR_TEAM(i, 2 * (int)min(count - first, (i64)TILE)) sums[2 * first + i] = quotient_bits(sums[2 * first + i], areas[first + i / 2]);
}
