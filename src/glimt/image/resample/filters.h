// The interpolation filters, numbered as in options.py. Cubic is Keys' with a = -0.5, and Lanczos has three lobes.
// PIXEL_ONLY is what users call "nearest": border.h has taken that name.
enum { PIXEL_ONLY, LINEAR, CUBIC, LANCZOS, AREA };

// sin(pi x) / (pi x) for x of at least 0, within 2e-7. It is exactly 0 at whole numbers above 0.
FUNC Floats sinc(Floats x) {
  const Floats whole = rint(x), rest = x - whole, square = rest * rest;
  Floats series = splat(-0.00234608103f);  // Taylor's, for sinc(rest)
  series = fma(fma(splat(0.000148428793f), square, series), square, splat(0.0261478478f));
  series = fma(fma(series, square, splat(-0.190751824f)), square, splat(0.811742425f));
  series = fma(fma(series, square, splat(-1.64493407f)), square, splat(1));
  const Floats signed_rest = (to_ints(whole) & 1) != 0 ? -rest : rest;
  return whole == 0 ? series : series * signed_rest / x;
}

// The weight at a distance from 0 to the filter's radius, which is its number.
FUNC Floats filter_weight(int filter, Floats distance) {
  const Floats square = distance * distance;
  if (filter == LINEAR) return 1 - distance;
  if (filter == LANCZOS) return sinc(distance) * sinc(distance * (1.0f / 3));
  const Floats inner = fma(fma(splat(1.5f), distance, splat(-2.5f)), square, splat(1));
  const Floats outer = -0.5f * (distance - 1) * ((distance - 2) * (distance - 2));
  return distance < 1 ? inner : outer;
}
