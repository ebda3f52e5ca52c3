// Packed keys (SIMD within a register). A pack is an Ints that holds 4 * VECTOR bytes of keys, each of BITS bits.
#include "primitives/pixels/keys.h"

#define PACK (4 * VECTOR)
#define SIZE (BITS / 8)  // of a key, whose type is UNIT

FUNC Ints keys_of(Ints pixels, int flip) { return BITS == 32 ? key_of_float(pixels, flip) : pixels ^ flip; }
FUNC Ints pixels_of(Ints keys, int flip) { return BITS == 32 ? float_of_key(keys, flip) : keys ^ flip; }

// The pack that starts `shift` bytes, 0 to 3, into `words`.
#if VECTOR == 1
#define pack_at(words, shift) bytes_from((words)[0], (words)[1], shift)
#else
#define pack_at(words, shift) load_ints((const int *)((const u8 *)(words) + (shift)))
#endif
