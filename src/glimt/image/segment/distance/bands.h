// Distances along columns, kept for bands of rows. A frame has three arrays of bands_in(height) x pitch:
//
//   falses    a bit for each False pixel of the band, the top one lowest
//   above     the distance from the band's top row to the nearest False above the band
//   below     the distance from the band's bottom row to the nearest False below the band
//
// A distance of FAR or more means that there is none. `gaps` holds a frame's `above`, then its `below`.
#define BAND 16

FUNC int bands_in(int height) { return (height + BAND - 1) / BAND; }

// Of words that are not 0, by the exponents of floats, since not every CPU can count bits in vectors.
FUNC Ints highest_bits(Ints words) { return (float_bits(to_floats(words)) >> 23) - 127; }
FUNC Ints lowest_bits(Ints words) { return highest_bits(words & -words); }

#ifdef FAR
// From row `row` of a band to the nearest False in the column, or FAR.
FUNC Ints column_distances(Ints falses, Ints above, Ints below, int row) {
  const Ints upper = falses & ((2 << row) - 1), lower = falses >> row;
  const Ints up = upper != 0 ? row - highest_bits(upper) : above + row;
  const Ints down = lower != 0 ? lowest_bits(lower) : below + (BAND - 1 - row);
  return min(min(up, down), splat_int(FAR));
}
#endif
