// Minima of packed keys (SIMD within a register). A pack is an Ints that holds 4 * VECTOR bytes of keys, each of BITS bits.
#include "image/morphology/keys.h"

#define PACK (4 * VECTOR)
#define SIZE (BITS / 8)
#define NOTHING (BITS == 32 ? KEY_OF_NOTHING : -1)

FUNC Ints keys_of(Ints pixels, int flip) { return BITS == 32 ? key_of_float(pixels, flip) : pixels ^ flip; }
FUNC Ints pixels_of(Ints keys, int flip) { return BITS == 32 ? float_of_key(keys, flip) : keys ^ flip; }

// The pack that starts `shift` bytes, 0 to 3, into `words`.
#if VECTOR == 1
#define pack_at(words, shift) bytes_from((words)[0], (words)[1], shift)
#else
#define pack_at(words, shift) load_ints((const int *)((const u8 *)(words) + (shift)))
#endif

#if BITS == 8 && VECTOR == 1
// A GPU has a minimum of 16-bit halves but none of bytes. That minimum gets each half's high byte right, so a
// second word carries the low bytes, moved up.
typedef struct { int high, low; } Least;
FUNC Least least_from(int pack) {
  const Least least = {pack, (int)((u32)pack << 8)};
  return least;
}
FUNC Least least_with(Least least, int pack) {
  const Least lesser = {min_halves(least.high, pack), min_halves(least.low, (int)((u32)pack << 8))};
  return lesser;
}
FUNC Least least_of_both(Least a, Least b) {
  const Least lesser = {min_halves(a.high, b.high), min_halves(a.low, b.low)};
  return lesser;
}
FUNC int pack_of(Least least) { return (int)pick_bytes(least.high, least.low, 0x3715); }
#else
typedef Ints Least;
#define least_from(pack) (pack)
#define pack_of(least) (least)
#define least_of_both least_with
#if BITS == 8
#define least_with min_bytes
#elif BITS == 16
#define least_with min_halves
#else
#define least_with min
#endif
#endif
