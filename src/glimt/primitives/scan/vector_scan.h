// Inclusive prefix sums along a vector, of every `stride`th element: a stride is a constant number of interleaved
// channels, at most 4. For a row, take sums = carried(sums, stride) + running_sums(next vector, stride).
FUNC Ints running_sums(Ints values, int stride) {
  UNROLLED(stage, 4) {
    const int shift = stride << stage;
    Ints earlier;
    UNROLLED(k, VECTOR) element(earlier, k) = k >= shift ? element(values, k - shift) : 0;
    values += earlier;
  }
  return values;
}

// For each element of the next vector, the last of `sums` that is of its channel.
FUNC Ints carried(Ints sums, int stride) {
  Ints last;
  UNROLLED(k, VECTOR) element(last, k) = element(sums, VECTOR - stride + k % stride);
  return last;
}
