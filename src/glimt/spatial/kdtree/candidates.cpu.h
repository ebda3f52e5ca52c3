// candidates.h's functions, for the CPU: a register of keys at a time. Its bins keep equal keys together.
#define keys_at(p) (*(const Keys *)(p))

typedef struct {
  Bounds bounds;
  int left, listed, length;
} Share;

FUNC Share classify(const Bits *keys, const Bits *along, const int *indices, int stride, int length, Pivot low, Pivot high) {
  Keys least[BOUNDS], lefts = 0, rights = 0;
  UNROLLED(b, BOUNDS) least[b] = LAST_KEY;
  int i = 0;
  for (; i + KEYS <= length; i += KEYS) {
    const Keys is_left = (Keys)(keys_at(along + i) <= low.key), is_right = (Keys)(keys_at(along + i) > high.key);
    lefts -= is_left, rights -= is_right;
    UNROLLED(axis, DIM) UNROLLED(side, 2) UNROLLED(is_high, 2) {
      const Keys own = keys_at(keys + (i64)axis * stride + i);
      const int b = BOUND(side, axis, is_high);
      least[b] = __builtin_elementwise_min(least[b], (is_high ? ~own : own) | ~(side ? is_right : is_left));
    }
  }
  Share share = {.left = __builtin_reduce_add(lefts), .listed = i - __builtin_reduce_add(lefts + rights), .length = length};
  UNROLLED(b, BOUNDS) share.bounds.at[b] = __builtin_reduce_min(least[b]);
  ROLLED for (; i < length; i++) {
    const bool is_left = along[i] <= low.key, is_right = along[i] > high.key;
    share.left += is_left, share.listed += !is_left & !is_right;
    UNROLLED(axis, DIM) widen(&share.bounds, axis, keys[(i64)axis * stride + i], is_left, is_right);
  }
  return share;
}

FUNC void list_share(Bits *keys, int *places, const Share *share, const Bits *along, int tile, Pivot low, Pivot high) {
  const Bits first = low.key + 1, span = high.key - low.key;
  if (share->listed) for (int start = 0; start < share->length; start += KEYS) {
    const int end = min(start + KEYS, share->length);
    if (end - start == KEYS && __builtin_reduce_min(keys_at(along + start) - first) >= span) continue;
    ROLLED for (int i = start; i < end; i++) if (along[i] - first < span) *keys++ = along[i], *places++ = tile + i;
  }
}
