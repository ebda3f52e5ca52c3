// On a GPU, runs of adjacent pixels of type IN or OUT, moved as whole aligned words wherever they start.
#include "primitives/pixels/store.h"

#define IN_BYTES ((int)sizeof(IN))
#define OUT_BYTES ((int)sizeof(OUT))
// The words that hold `count` pixels. Narrow pixels may start inside a word, and so reach into one more.
#define WORDS_FOR(count) (((count) * IN_BYTES + 3) / 4 + (IN_BYTES < 4))

// `count` pixels from element `first` of a row of `length`. Those past the row's ends get any value.
// With `may_overrun`, this reads them, and up to 3 bytes before and 7 after; without, it reads only the row.
FUNC void load_words(int *words, GLOBAL const IN *row, int first, int count, int length, bool may_overrun) {
  const int shift = IN_BYTES < 4 ? (u64)(row + first) % 4 : 0;
  if (may_overrun) {
    GLOBAL const int *aligned = (GLOBAL const int *)((GLOBAL const u8 *)(row + first) - shift);
    UNROLLED(w, WORDS_FOR(count)) words[w] = aligned[w];
    return;
  }
  first -= shift / IN_BYTES;
  UNROLLED(w, WORDS_FOR(count)) {
    words[w] = 0;
    UNROLLED(k, 4 / IN_BYTES) {
      const IN pixel = *advance(row, min(max(first + w * 4 / IN_BYTES + k, 0), length - 1), IN_BYTES);
      words[w] |= IN_BYTES == 4 ? float_bits((float)pixel) : (u32)(u16)pixel << 8 * IN_BYTES * k;
    }
  }
}

// The pixels that load_words read, as floats.
FUNC void unpack_words(float *values, const int *words, GLOBAL const IN *row, int first, int count) {
  const int shift = (u64)(row + first) % 4;
  UNROLLED(i, count) {
    const int w = i * IN_BYTES / 4, place = i % (4 / IN_BYTES);
    const u32 word = IN_BYTES == 4 ? words[w] : bytes_from(words[w], words[w + 1], shift);
    if (IN_BYTES == 1) values[i] = pick_bytes(word, 0, 0x4440 + place);  // a cast would take NVRTC three instructions
    else if (IN_BYTES == 2) values[i] = (IN)(word >> 16 * place);
    else values[i] = bits_float(word);
  }
}

// Stores the first `count` of ACROSS results, or all if there are fewer.
FUNC void store_words(GLOBAL OUT *out, const float *results, int count) {
  enum { EACH = 4 / OUT_BYTES, WORDS = ACROSS / EACH };
  int words[WORDS];
  UNROLLED(w, WORDS) {
#if OUT_HIGHEST
    const float *r = results + w * EACH;
    if (EACH == 2) words[w] = pick_bytes(to_pixels(r[0]), to_pixels(r[1]), 0x5410);
    else words[w] = pick_bytes(pick_bytes(to_pixels(r[0]), to_pixels(r[1]), 0x40), pick_bytes(to_pixels(r[2]), to_pixels(r[3]), 0x40), 0x5410);
#else
    words[w] = float_bits(results[w]);
#endif
  }

  if (count >= ACROSS && WORDS % 4 == 0 && (u64)out % 16 == 0) {
    UNROLLED(q, WORDS / 4) {
      int4 four;
      four.x = words[4 * q], four.y = words[4 * q + 1], four.z = words[4 * q + 2], four.w = words[4 * q + 3];
      ((GLOBAL int4 *)out)[q] = four;
    }
    return;
  }
  if (count >= ACROSS && (u64)out % 4 == 0) {
    UNROLLED(w, WORDS) ((GLOBAL int *)out)[w] = words[w];
    return;
  }
#if OUT_HIGHEST
#define RESULT(i) ((OUT)(words[(i) / EACH] >> 8 * OUT_BYTES * ((i) % EACH)))
  if (count >= ACROSS) {  // single pixels up to the first whole word, and after the last
    const int leading = (4 - (u64)out % 4) / OUT_BYTES;
    UNROLLED(i, EACH - 1) if (i < leading) out[i] = RESULT(i);
    UNROLLED(w, WORDS - 1) ((GLOBAL int *)(out + leading))[w] = bytes_from(words[w], words[w + 1], leading * OUT_BYTES);
    UNROLLED(i, EACH) if (i >= leading) out[ACROSS - EACH + i] = RESULT(ACROSS - EACH + i);
    return;
  }
#else
#define RESULT(i) results[i]
#endif
  UNROLLED(i, ACROSS) if (i < count) out[i] = RESULT(i);
}
