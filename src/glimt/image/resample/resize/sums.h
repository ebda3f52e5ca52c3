// The arithmetic that resize.c and resize.cpu.c share, so that they give the same bytes: weighted sums in the
// order of the taps, and what becomes of the last.
#include "primitives/pixels/store.h"

// With DIFFERENCES the terms are differences from the first value, so a constant stays exactly itself although
// the weights are rounded. With COMPENSATED the sum is Kahan's, for windows of very many taps.
typedef struct { Floats origin, total, lost; } Sum;

FUNC Sum empty_sum(void) {
  const Sum sum = {splat(0), splat(0), splat(0)};
  return sum;
}

FUNC void add_tap(Sum *sum, float weight, Floats value, bool is_first) {
  if (DIFFERENCES) {
    if (is_first) sum->origin = sizeof(IN) < 4 ? value : fabs(value) <= 0x1.fffffep127f ? value : splat(0);
    value -= sum->origin;
  }
  if (COMPENSATED) {
    const Floats term = fma(splat(weight), value, -sum->lost), next = sum->total + term;
    sum->lost = fabs(next) <= 0x1.fffffep127f ? next - sum->total - term : splat(0);
    sum->total = next;
  } else {
    sum->total = fma(splat(weight), value, sum->total);
  }
}

FUNC Floats total_of(Sum sum) { return DIFFERENCES ? sum.origin + sum.total : sum.total; }

// With NORMALISES, channel c becomes clamp(value, 0, white) * gain[c] + bias[c], where `fill[c]` stands
// in for a pixel with no taps. The first KEPT channels are stored, reversed if `reverses`.
typedef struct {
  float white, gain[3], bias[3], fill[3];
  int reverses;
} Finish;

FUNC Floats finished(Floats value, Finish finish, int c, Ints has_taps) {
  if (!NORMALISES) return value;
  if (sizeof(IN) < 4) value = min(max(value, splat(0)), splat(finish.white));
  return fma(has_taps != 0 ? value : splat(finish.fill[c]), splat(finish.gain[c]), splat(finish.bias[c]));
}

#define stored_channel(finish, c) (NORMALISES && (finish).reverses ? KEPT - 1 - (c) : (c))

// With FLOAT16, OUT is u16 and holds the bits.
#if FLOAT16
FUNC Ints as_pixels(Floats v) { return sizeof(IN) < 4 ? half_bits(v) : v == v ? half_bits(v) : splat_int(0x7e00); }
#else
#define as_pixels(v) to_pixels(v)
#endif
