// Loading columns of an image of type IN as floats, borders included.
#include "primitives/pixels/border.h"

#if VECTOR > 1
// v[indices[0]], v[indices[1]], ..., with the indices taken modulo VECTOR.
FUNC Floats permuted(Floats v, Ints indices) {
#if VECTOR == 16
  return __builtin_ia32_permvarsf512(v, indices);
#elif VECTOR == 8
  return __builtin_ia32_permvarsf256(v, indices);
#else
  return __builtin_shufflevector(v, indices);
#endif
}

// load_window for a vector that reaches past the row. Its values nearly always lie in one or two whole vectors of the row.
static __attribute__((noinline)) void load_edge(Floats *window, int count, const IN *src, int pitch, const int *rows,
                                                int x, int width, int channels, int mode, float cval) {
  const int channel = (x % channels + channels) % channels;
  const int few = min(channels, 2 * VECTOR);  // as good for one vector, and small enough to divide by in floats
  const Ints unfolded = (x - channel) / channels + to_ints((to_floats(max(channel - channels + few, 0) + RAMP) + 0.5f) / (float)few);
  Ints pixels = min(max(unfolded, splat_int(0)), splat_int(width - 1));
  const Ints is_outside = pixels != unfolded, side = unfolded < 0 ? splat_int(-1) : splat_int(1);
  if (mode == WRAP) pixels = unfolded - (is_outside & side * width);
  if (mode == MIRROR || mode == REFLECT) pixels = 2 * pixels - unfolded + (is_outside & side * (mode == REFLECT));
  const Ints columns = x + RAMP + (pixels - unfolded) * channels, is_cval = is_outside & -(mode == CONSTANT);
  const int low = min(__builtin_reduce_min(columns), width * channels - VECTOR);
  const int high = __builtin_reduce_max(columns) - (VECTOR - 1);
  const Ints is_low = columns < low + VECTOR;

  if (low < 0 || high + VECTOR > width * channels || any_of(~is_low & (columns < high))) {
    for (int i = 0; i < VECTOR; i++) {
      const int column = border_element(x + i, width, channels, mode);
      ROLLED for (int t = 0; t < count; t++)
        ((float *)window)[t * VECTOR + i] = (column | rows[t]) < 0 ? cval : src[(i64)rows[t] * pitch + column];
    }
    return;
  }
  ROLLED for (int t = 0; t < count; t++) {
    if (USES_CVAL && rows[t] < 0) {
      window[t] = splat(cval);
      continue;
    }
    const IN *row = src + (i64)rows[t] * pitch;
    Floats values = permuted(load_floats(row + low), columns - low);
    if (high > low) values = is_low ? values : permuted(load_floats(row + high), columns - high);
    window[t] = USES_CVAL ? (is_cval ? splat(cval) : values) : values;
  }
}
#endif

// Elements x to x + VECTOR of up to 128 rows, which border_index has already folded: that keeps border
// arithmetic out of the unrolled loads. USES_CVAL may be 0 if no row or column can be -1.
FUNC void load_window(Floats *window, int count, GLOBAL const IN *src, int pitch, IN_SHARED const int *rows,
                      int x, int width, int channels, int mode, float cval) {
#if VECTOR == 1
  x = border_element(x, width, channels, mode);
#else
  if (x < 0 || x + VECTOR > width * channels) {
    Floats edge[128];  // a copy, so that `window` can stay in registers
    load_edge(edge, count, src, pitch, rows, x, width, channels, mode, cval);
    UNROLLED(t, count) window[t] = edge[t];
    return;
  }
#endif
  UNROLLED(t, count) {
    if (USES_CVAL && (x | rows[t]) < 0) window[t] = splat(cval);
    else window[t] = load_floats(advance(src + x, rows[t], pitch * (int)sizeof(IN)));
  }
}

// A CPU starts to fetch `count` values, which need not exist, so that memory works while it computes.
#if VECTOR > 1
#define fetch_ahead(p, count) UNROLLED(line, ((count) * (int)sizeof(*(p)) + 63) / 64) __builtin_prefetch((const u8 *)(p) + 64 * line)
#else
#define fetch_ahead(p, count) {}
#endif

// `count` floats from an aligned place in shared memory. A GPU copies them to `room`, which has 3 to spare,
// with wide loads; a CPU reads them where they are.
FUNC const float *row_window(float *room, IN_SHARED const float *row, int count) {
#if VECTOR == 1
  UNROLLED(q, (count + 3) / 4) {
    const float4 four = ((IN_SHARED const float4 *)row)[q];
    room[4 * q] = four.x, room[4 * q + 1] = four.y, room[4 * q + 2] = four.z, room[4 * q + 3] = four.w;
  }
  return room;
#else
  return row;
#endif
}

// VECTOR floats from a constant place in a row_window. With AVX-512 every unaligned load spans two cache lines, and
// takes as long as four fma. So most of them are shifted out of two aligned ones.
FUNC Floats window_floats(const float *window, int place) {
#if VECTOR == 16
  const int shift = place % VECTOR;
  const float *aligned = window + place - shift;
  if (shift && shift % 4 != 2) {
    Floats shifted;  // left to itself, clang takes an instruction that needs a register of indices
    __asm__("valignd %3, %1, %2, %0" : "=v"(shifted) : "v"(load_floats(aligned)), "v"(load_floats(aligned + VECTOR)), "i"(shift));
    return shifted;
  }
#endif
  return load_floats(window + place);
}
