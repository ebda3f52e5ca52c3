// A running minimum of packs. `least_from` starts one, and `pack_of` reads it.
#include "primitives/pixels/packs.h"

#define NOTHING (BITS == 32 ? KEY_OF_NOTHING : -1)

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
