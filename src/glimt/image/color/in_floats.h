// The arithmetic of yuv_to_rgb.c in float32. Channel c is
//
//   saturate(Y * luma[c] + (A * first[c] + B * second[c])) * scale[c] + bias[c]
//
// where Y, A and B are the samples less their zeros. A fourth channel is its bias. For integer
// results the bias is ROUNDER.
typedef Floats Numbers;
typedef Ints Results;
#define store_results store_values
#define zip_numbers zip

FUNC Floats luma_at(const Strip *strip, int pixel, const float *k) { return samples(strip, pixel, LUMA_STEP, 0, k[LUMA_ZERO]); }

FUNC Floats chroma_at(const Strip *strip, int pixel, int part, const float *k) {
  return samples(strip, pixel, CHROMA_STEP, part, k[CHROMA_ZERO]);
}

FUNC Floats mix_in(Floats own, Floats other, float share) { return fma(splat(share), other - own, own); }

#define NO_CHROMA_TERM splat(0)
// With no fma between A and B, their order cannot change the result.
FUNC Floats chroma_term_of(Floats a, Floats b, int c, const float *k) { return a * k[FIRST + c] + b * k[SECOND + c]; }

FUNC Ints channel(Floats y, Floats chroma_term, int c, const float *k) {
  const Floats level = saturate(fma(y, splat(k[LUMA + c]), chroma_term));
  const Floats value = c == 3 ? splat(k[BIAS + c]) : fma(level, splat(k[SCALE + c]), splat(k[BIAS + c]));
  return FLOAT16 ? half_bits(value) : float_bits(value);
}
