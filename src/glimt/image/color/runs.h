// Reading and writing runs of adjacent samples, of the types IN and OUT, at any alignment. Counts and
// steps must be constants, so that a GPU keeps a run in registers. RUN_LENGTH is the most that a run
// spans, counting the samples that it steps over, and WIDE_STEP the longest step. A GPU takes
// each byte that it stores from byte number RESULT_BYTE of its value.
#define IN_BYTES ((int)sizeof(IN))
#define OUT_BYTES ((int)sizeof(OUT))
#define IN_IS_FLOAT (IN_BYTES == 4)

// A sum with this has the rounded number in its low bits. Stores ignore the rest.
#define ROUNDER 12582912.0f
// The CPU's stores of bytes saturate the low 16 bits.
#define STORES_SATURATE (VECTOR > 1 && OUT_BYTES == 1)

#if VECTOR == 1
typedef struct { u32 words[(RUN_LENGTH * IN_BYTES + 3) / 4]; } Run;

// Reads whole aligned words, so up to 4 bytes on either side of the `length` samples.
FUNC void fetch_inside(Run *run, GLOBAL const IN *start, int length) {
  const u32 skew = IN_IS_FLOAT ? 0 : (u32)(u64)start & 3;
  const int count = (length * IN_BYTES + 3) / 4;
  GLOBAL const u32 *words = (GLOBAL const u32 *)((GLOBAL const u8 *)start - skew);
  u32 low = words[0];
  UNROLLED(w, count) {
    const u32 high = words[w + 1];
    run->words[w] = (u32)(((u64)high << 32 | low) >> 8 * skew);
    low = high;
  }
}

FUNC void clear(Run *run) { UNROLLED(w, (RUN_LENGTH * IN_BYTES + 3) / 4) run->words[w] = 0; }
FUNC void place(Run *run, int at, IN sample) {
  run->words[at * IN_BYTES / 4] |= (IN_IS_FLOAT ? (u32)float_bits((float)sample) : (u32)sample) << at * IN_BYTES % 4 * 8;
}
#define EACH_SAMPLE UNROLLED

// Sample `part` of VECTOR pixels that lie `step` samples apart, less `zero`, a whole number.
FUNC Floats samples(const Run *run, int pixel, int step, int part, float zero) {
  const int at = (pixel * step + part) * IN_BYTES;
  const u32 word = run->words[at / 4];
  if (IN_IS_FLOAT) return bits_float(word) - zero;
  // Put into ROUNDER's low bytes, a sample is unpacked and converted by one instruction.
  const u32 which = IN_BYTES == 1 ? 0x7650 + at % 4 : 0x7610 + 0x11 * (at % 4);
  return bits_float(pick_bytes(word, float_bits(ROUNDER), which)) - (ROUNDER + zero);
}

#define zip(even, odd, second_half) ((second_half) ? (odd) : (even))

// Word `w` of these values, stored one after another.
FUNC u32 packed_word(const Ints *values, int w) {
  if (OUT_BYTES == 4) return values[w];
  if (OUT_BYTES == 2) return pick_bytes(values[2 * w], values[2 * w + 1], 0x5410);
  const Ints *four = values + 4 * w;
  const u32 which = 0x40 + 0x11 * RESULT_BYTE;
  return pick_bytes(pick_bytes(four[0], four[1], which), pick_bytes(four[2], four[3], which), 0x5410);
}

// The first `room` of count * channels values. They must make whole words.
FUNC void store_run(GLOBAL OUT *out, const Ints *values, int count, int channels, int room, bool midway) {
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
typedef struct { const IN *start; IN *copy; } Run;

FUNC void fetch_inside(Run *run, const IN *start, int length) { run->start = start; }
#define clear(run) ((run)->start = (run)->copy)
#define place(run, at, sample) ((run)->copy[at] = (sample))
#define EACH_SAMPLE(i, n) for (int i = 0; i < (n); i++)

FUNC Floats as_stored(const Run *run, int pixel, int step, int part) {
  const IN *start = run->start + pixel * step;
  if (step == 1) return load_floats(start);
  const int shift = 8 * IN_BYTES * part, mask = (u16)(IN)65535u;
  if (step * IN_BYTES == 2) return to_floats(load_ints((const u16 *)start) >> shift & mask);
  if (step * IN_BYTES == 4) return to_floats(load_ints((const int *)start) >> shift & mask);
  // Any other step is WIDE_STEP. Left to pick the samples one by one, clang finds no shuffle.
  typedef IN Whole __attribute__((ext_vector_type(WIDE_STEP * VECTOR), aligned(1)));
  const Whole whole = *(const Whole *)start;
#define PICKS_4(pick, at) pick(at), pick(at + WIDE_STEP), pick(at + 2 * WIDE_STEP), pick(at + 3 * WIDE_STEP)
#define PICKS_8(pick, at) PICKS_4(pick, at), PICKS_4(pick, at + 4 * WIDE_STEP)
#define PICKS_16(pick, at) PICKS_8(pick, at), PICKS_8(pick, at + 8 * WIDE_STEP)
#define PICKED(pick, at) __builtin_shufflevector(whole, whole, PASTE(PICKS_, VECTOR)(pick, at))
#define ONE(at) at
#define FOUR(at) at, at + 1, at + 2, at + 3
#define PICK(n) if (part == n) return to_floats(PICKED(ONE, n));
  if (IN_BYTES == 1) {  // the step's first or last word: two shuffles serve all the parts
    const VECTOR_OF(IN, 4 * VECTOR) four = part < 3 ? PICKED(FOUR, 0) : PICKED(FOUR, (WIDE_STEP > 4 ? WIDE_STEP - 4 : 0));
    return to_floats(*(const Ints *)&four >> 8 * (part < 3 ? part : part + 4 - WIDE_STEP) & 255);
  }
  PICK(0) PICK(1) PICK(2) PICK(3) PICK(4) PICK(5) PICK(6)
  __builtin_unreachable();
}

#define samples(run, pixel, step, part, zero) (as_stored(run, pixel, step, part) - (zero))

// One half of even[0], odd[0], even[1], odd[1], ...
FUNC Floats zip(Floats even, Floats odd, int second_half) {
  Floats zipped;
  UNROLLED(i, VECTOR) zipped[i] = (i % 2 ? odd : even)[(second_half * VECTOR + i) / 2];
  return zipped;
}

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
FUNC void store_run(OUT *out, const Ints *values, int count, int channels, int room, bool midway) {
  OUT last[4 * RUN * VECTOR];
  const bool fits = midway || room >= count * channels * VECTOR;
  UNROLLED(v, count) store_interleaved((fits ? out : last) + v * channels * VECTOR, values + v * channels, channels, midway || v + 1 < count);
  if (__builtin_expect(!fits, 0)) __builtin_memcpy(out, last, room * OUT_BYTES);
}
#endif

// On the CPU, runs the next statement in two compiled copies. In one, `midway` is true: both of a lane's
// rows exist, and its pixels lie well within the tile, so no test of an edge is left in the loop.
#define SPLIT_BY(midway, condition) UNROLLED(midway, 1 + (VECTOR > 1)) if (VECTOR == 1 || midway == (condition))

// Declares an array of runs. On the CPU a run is a pointer, with room for a copy beside it.
#if VECTOR == 1
#define RUNS(name, count) Run name[count]
#else
#define RUNS(name, count) \
  Run name[count];        \
  IN name##_copies[count][RUN_LENGTH]; \
  UNROLLED(n, count) name[n].copy = name##_copies[n]
#endif

// `count` pixels from number `first` of a row of `width`. A pixel is `step` samples, of which `parts`
// are wanted, `gap` apart. Unless the run is `inside` its array, with a few bytes to spare, it is read
// sample by sample, and the row's end pixels repeat.
FUNC void fetch(Run *run, GLOBAL const IN *row, int first, int count, int width, int step, int parts, int gap, bool inside) {
  if (inside) {
    fetch_inside(run, row + first * step, count * step);
  } else {
    clear(run);
    EACH_SAMPLE(i, count) UNROLLED(p, parts)
      place(run, i * step + p * gap, row[min(max(first + i, 0), width - 1) * step + p * gap]);
  }
}
