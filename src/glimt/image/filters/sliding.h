// Applying any number of weights to RUN consecutive sums, CHUNK weights at a time. The values that a chunk needs
// are loaded first, and each then serves up to RUN sums.
#define CHUNK_WINDOW (RUN + CHUNK - 1)

// sums[v] += taps[s] * window[s + v], in order, for the first `count` taps or all CHUNK if there are more.
// `taps` is aligned to 16 bytes, and all CHUNK of them can be read.
FUNC void apply_chunk(Floats *sums, const Floats *window, GLOBAL const float *taps, int count) {
#if VECTOR == 1
  float held[CHUNK];
  UNROLLED(q, CHUNK / 4) {
    const float4 four = ((GLOBAL const float4 *)taps)[q];
    held[4 * q] = four.x, held[4 * q + 1] = four.y, held[4 * q + 2] = four.z, held[4 * q + 3] = four.w;
  }
#else
  const float *held = taps;
#endif
  UNROLLED(s, CHUNK) {
    if (s >= count) break;  // a second path for whole chunks measured slower
    UNROLLED(v, RUN) sums[v] = fma(splat(held[s]), window[s + v], sums[v]);
  }
}
