// Packing a lane's results into samples, and storing them at any alignment. A GPU takes each byte
// that it stores from byte number RESULT_BYTE of its value, which the including file defines.
#include "image/color/samples.h"

// The CPU's stores of bytes saturate the low 16 bits.
#define STORES_SATURATE (VECTOR > 1 && OUT_BYTES == 1)

#if VECTOR == 1
// Word `w` of these values, stored one after another.
FUNC u32 packed_word(const Ints *values, int w) {
  if (OUT_BYTES == 4) return values[w];
  if (OUT_BYTES == 2) return pick_bytes(values[2 * w], values[2 * w + 1], 0x5410);
  const Ints *four = values + 4 * w;
  const u32 which = 0x40 + 0x11 * RESULT_BYTE;
  return pick_bytes(pick_bytes(four[0], four[1], which), pick_bytes(four[2], four[3], which), 0x5410);
}

// The first `room` of count * channels values. They must make whole words.
FUNC void store_values(GLOBAL OUT *out, const Ints *values, int count, int channels, int room, bool is_interior) {
  const int words = count * channels * OUT_BYTES / 4;
  if (room < count * channels || (u64)out % (words % 2 ? 4 : 8)) {
    UNROLLED(i, count * channels) if (i < room) out[i] = (OUT)values[i];
  } else if (words % 2) {
    UNROLLED(w, words) ((GLOBAL u32 *)out)[w] = packed_word(values, w);
  } else {
    UNROLLED(w, words / 2) ((GLOBAL u64 *)out)[w] = packed_word(values, 2 * w) | (u64)packed_word(values, 2 * w + 1) << 32;
  }
}

#else
// With `spill`, it may write over the next VECTOR values too.
FUNC void store_interleaved(OUT *out, const Ints *values, int channels, bool spill) {
  VECTOR_OF(OUT, 4 * VECTOR) mixed;
  if (OUT_BYTES == 1) {
    // Two channels share each word, and all are saturated and narrowed at once.
    typedef VECTOR_OF(i16, 2 * VECTOR) Pairs;
    Pairs pairs[2];
    UNROLLED(p, 2) {
      pairs[p] = __builtin_bit_cast(Pairs, values[2 * p % channels]);
      if (2 * p + 1 < channels) pairs[p] = __builtin_bit_cast(Pairs, values[2 * p] & 0xffff | values[2 * p + 1] << 16);
    }
    VECTOR_OF(i16, 4 * VECTOR) all;
    all.lo = pairs[0], all.hi = pairs[1];
    all = __builtin_elementwise_min(__builtin_elementwise_max(all, (__typeof__(all))0), (__typeof__(all))255);
    const VECTOR_OF(u8, 4 * VECTOR) bytes = __builtin_convertvector(all, VECTOR_OF(u8, 4 * VECTOR));
    UNROLLED(i, 4 * VECTOR) mixed[i] = bytes[i % channels / 2 * 2 * VECTOR + i / channels % VECTOR * 2 + i % channels % 2];
  } else {
    UNROLLED(i, 4 * VECTOR) mixed[i] = values[i % channels][i / channels % VECTOR];
  }
  __builtin_memcpy(out, &mixed, VECTOR * (spill && channels == 3 ? 4 : channels) * OUT_BYTES);
}

// The first `room` values of `count` vectors of pixels, whose channels follow one another in `values`.
FUNC void store_values(OUT *out, const Ints *values, int count, int channels, int room, bool is_interior) {
  OUT last[4 * RUN * VECTOR];
  const bool fits = is_interior || room >= count * channels * VECTOR;
  UNROLLED(v, count) store_interleaved((fits ? out : last) + v * channels * VECTOR, values + v * channels, channels, is_interior || v + 1 < count);
  if (__builtin_expect(!fits, 0)) __builtin_memcpy(out, last, room * OUT_BYTES);
}
#endif
