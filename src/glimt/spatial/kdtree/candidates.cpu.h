// list_candidates.c's loops, for the CPU: a register of keys at a time.
#define keys_at(p) (*(const Keys *)(p))

// Counts and bounds the whole registers among `length` places. Returns how many it took.
FUNC int measure_registers(Bounds *bounds, int *left, int *listed, const Bits *keys, const Bits *along, int stride,
                           int length, Bits last_left, Bits span) {
  Keys least[BOUNDS], lefts = 0, rights = 0;
  UNROLLED(b, BOUNDS) least[b] = LAST_KEY;
  int i = 0;
  for (; i + KEYS <= length; i += KEYS) {
    const Keys key = keys_at(along + i), is_left = (Keys)(key <= last_left);
    const Keys is_right = ~is_left & (Keys)(key - last_left > span);
    lefts -= is_left, rights -= is_right;
    UNROLLED(axis, DIM) UNROLLED(side, 2) UNROLLED(is_high, 2) {
      const Keys own = keys_at(keys + (i64)axis * stride + i);
      const int b = BOUND(side, axis, is_high);
      least[b] = __builtin_elementwise_min(least[b], (is_high ? ~own : own) | ~(side ? is_right : is_left));
    }
  }
  UNROLLED(b, BOUNDS) bounds->at[b] = __builtin_reduce_min(least[b]);
  *left = __builtin_reduce_add(lefts), *listed = i - *left - __builtin_reduce_add(rights);
  return i;
}

// The first place from `i` on, in steps of a register, where a candidate may lie.
FUNC int skip_to_candidates(const Bits *along, int i, int length, Bits last_left, Bits span) {
  while (i + KEYS <= length && __builtin_reduce_min(keys_at(along + i) - last_left - 1) >= span) i += KEYS;
  return i;
}
