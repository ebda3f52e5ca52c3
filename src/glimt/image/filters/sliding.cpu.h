// Applying any number of weights to RUN consecutive sums on a CPU. The sums and CHUNK weights stay in registers, and
// each value that is loaded serves up to CHUNK sums.
#define CHUNK (RUN == 16 ? 8 : 6)

FUNC void apply_chunk(Floats *sums, const float *values, i64 step, const float *taps, int count) {
  UNROLLED(i, RUN + CHUNK - 1) if (i < RUN + count - 1) {
    const Floats value = load_floats(values);
    values += step;
    __asm__("" : "+r"(values));  // or clang works out every address by a multiplication
    UNROLLED(s, CHUNK) if (s < count && s <= i && i - s < RUN) sums[i - s] = fma(splat(taps[s]), value, sums[i - s]);
  }
}

// Adds to totals[v] the chain of fma, from 0, of taps[t] and the vector at values + (t + v) * step.
// Inlined, this would share the registers with its caller, and lose half its speed.
static __attribute__((noinline)) void add_chain(Floats *totals, const float *values, i64 step, const float *taps, int count) {
  Floats sums[RUN];
  UNROLLED(v, RUN) sums[v] = splat(0);
  ROLLED for (; count >= CHUNK; count -= CHUNK, taps += CHUNK, values += CHUNK * step) apply_chunk(sums, values, step, taps, CHUNK);
  UNROLLED(rest, CHUNK) if (rest && count == rest) apply_chunk(sums, values, step, taps, rest);
  UNROLLED(v, RUN) totals[v] += sums[v];
}
