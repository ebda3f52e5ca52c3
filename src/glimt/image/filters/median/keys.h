// Integer keys that order as pixels of type OUT do, from their values as floats.
#include "primitives/pixels/keys.h"
#include "primitives/maths/elementary.h"
#include "primitives/pixels/store.h"

#if OUT_HIGHEST
#define keys_from(values) round_small(values)
#define values_of(keys) to_floats(keys)
#define to_unsigned(keys) ((keys) - OUT_LOWEST)
#define to_signed(keys) ((keys) + OUT_LOWEST)
#else
#define keys_from(values) key_of_float(float_bits(values), 0)
#define values_of(keys) bits_float(float_of_key(keys, 0))
#define to_unsigned(keys) ((keys) ^ ~LARGEST_INT)
#define to_signed to_unsigned
#endif
