// The arithmetic of yuv_to_rgb.c from bytes to bytes, in 32nds of a level. Everything fits 16 bits, so
// the CPU works on twice as many pixels at once. Channel c is
//
//   (high(128 Y, luma) + high(A, first[c]) + high(B, second[c]) + bias) / 32, rounded down and saturated
//
// where high is a product over 65536, rounded down, and A and B are 256 times the samples less 128.
// The table's entries are ints. A fourth channel is 255.
#if VECTOR == 1
#define NUMBER(entry) float_bits(entry)
typedef int Numbers, Results;
#define zip_numbers zip
#define high(v, factor) ((v) * (factor) >> 16)

FUNC int bytes_at(const Strip *strip, int pixel, int step, int part) {
  const int at = pixel * step + part;
  return pick_bytes(strip->words[at / 4], 0, 0x4440 + at % 4);
}

// Rounding luma down first would change nothing. The result is left in RESULT_BYTE, 2.
FUNC int channel(int y, int chroma_term, int c, const float *k) {
  return c == 3 ? 255 << 16 : max(min(y * (4 * NUMBER(k[LUMA])) + chroma_term * 2048, 0xffffff), 0);
}

#else
#define NUMBER(entry) ((i16)float_bits(entry))
typedef VECTOR_OF(i16, LANES) Numbers;
typedef Numbers Results;
typedef VECTOR_OF(u8, 2 * LANES) Bytes;
#define CONVERT(v, type) __builtin_convertvector(v, VECTOR_OF(type, LANES))
#define LOAD(type, p) ({ VECTOR_OF(type, LANES) loaded; __builtin_memcpy(&loaded, p, sizeof loaded); loaded; })

// A vector of 2 * LANES elements of a and b, where place(i, option) says which comes at i.
#define PLACES_4(place, i, option) place(i, option), place(i + 1, option), place(i + 2, option), place(i + 3, option)
#define PLACES_8(place, i, option) PLACES_4(place, i, option), PLACES_4(place, i + 4, option)
#define PLACES_16(place, i, option) PLACES_8(place, i, option), PLACES_8(place, i + 8, option)
#define QUARTER(n, place, option) PASTE(PLACES_, VECTOR)(place, n * VECTOR, option)
#define SHUFFLE(a, b, place, option) \
  __builtin_shufflevector(a, b, QUARTER(0, place, option), QUARTER(1, place, option), QUARTER(2, place, option), QUARTER(3, place, option))

// narrowed gives saturated bytes in groups of 16: eight of a, then eight of b. No byte leaves its 128
// bits of the register, there or in store_results, since on x86 that costs several times more.
#if VECTOR > 4  // AVX2 or AVX-512, whose instructions clang does not reliably find
#define INSTRUCTION(name, Type, a, b) ({ Type result; __asm__(name " %2, %1, %0" : "=v"(result) : "v"(a), "v"(b)); result; })
#define high(v, factor) INSTRUCTION("vpmulhw", Numbers, v, (Numbers)(factor))
#define narrowed(a, b) INSTRUCTION("vpackuswb", Bytes, a, b)
#else
#define high(v, factor) CONVERT(CONVERT(v, int) * (int)(factor) >> 16, i16)
FUNC Bytes narrowed(Numbers a, Numbers b) {
  VECTOR_OF(i16, 16) both, zero = 0;
  both.lo = a, both.hi = b;
  return __builtin_convertvector(__builtin_elementwise_min(__builtin_elementwise_max(both, zero), zero + 255), Bytes);
}
#endif

FUNC Numbers bytes_at(const Strip *strip, int pixel, int step, int part) {
  const u8 *start = strip->start + pixel * step;
  if (step == 1) return CONVERT(LOAD(u8, start), i16);
  if (step == 2) return LOAD(i16, start) >> (i16)(8 * part) & 255;
  return CONVERT(LOAD(int, start) >> 8 * part & 255, i16);
}

FUNC Numbers zip_numbers(Numbers even, Numbers odd, int second_half) {
#define ZIPPED(i, unused) ((i) % 2 * LANES + (i) / 2)
  const VECTOR_OF(i16, 2 * LANES) both = SHUFFLE(even, odd, ZIPPED, 0);
  return second_half ? both.hi : both.lo;
}

FUNC Numbers channel(Numbers y, Numbers chroma_term, int c, const float *k) {
  return c == 3 ? (Numbers)255 : high(y << 7, NUMBER(k[LUMA])) + chroma_term >> 5;
}

// Byte i of the first or second 16 of each group of eight pixels.
#define CHANNEL_AT(i, second) ((second * 16 + (i) % 16) % INTERLEAVED)
#define MIXED(i, second) \
  (CHANNEL_AT(i, second) / 2 * 2 * LANES + (i) / 16 * 16 + CHANNEL_AT(i, second) % 2 * 8 + (second * 16 + (i) % 16) / INTERLEAVED % 8)

// As store_values.
FUNC void store_results(u8 *out, const Numbers *values, int count, int channels, int room, bool is_interior) {
  u8 last[4 * RUN * LANES];
  const bool fits = is_interior || room >= count * channels * LANES;
  UNROLLED(v, count) {
    const Numbers *pixels = values + v * channels;
    const Bytes first = narrowed(pixels[0], pixels[1 % channels]), second = narrowed(pixels[2 % channels], pixels[channels - 1]);
    const Bytes mixed[2] = {SHUFFLE(first, second, MIXED, 0), SHUFFLE(first, second, MIXED, 1)};
    UNROLLED(group, LANES / 8) UNROLLED(h, 1 + (channels > 2))
      __builtin_memcpy((fits ? out : last) + (v * LANES + group * 8) * channels + 16 * h, (u8 *)&mixed[h] + 16 * group,
                       channels == 3 && is_interior ? 16 : min(8 * channels - 16 * h, 16));
  }
  if (__builtin_expect(!fits, 0)) __builtin_memcpy(out, last, room);
}
#endif

FUNC Numbers luma_at(const Strip *strip, int pixel, const float *k) { return bytes_at(strip, pixel, LUMA_STEP, 0); }

FUNC Numbers chroma_at(const Strip *strip, int pixel, int part, const float *k) {
  return (bytes_at(strip, pixel, CHROMA_STEP, part) - 128) * 256;
}

// `share` counts quarters.
FUNC Numbers mix_in(Numbers own, Numbers other, float share) { return own + ((other >> 2) - (own >> 2)) * NUMBER(share); }

#define NO_CHROMA_TERM ((Numbers)NUMBER(k[BIAS]))
FUNC Numbers chroma_term_of(Numbers a, Numbers b, int c, const float *k) {
  return high(a, NUMBER(k[FIRST + c])) + high(b, NUMBER(k[SECOND + c])) + NUMBER(k[BIAS]);
}
