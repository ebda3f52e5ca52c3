// Integer keys that order as pixels of type OUT do, from a padded copy in float32.
#include "primitives/pixels/keys.h"
#include "primitives/maths/elementary.h"
#include "primitives/pixels/store.h"

#if OUT_HIGHEST
#define keys_at(p) round_small(load_floats(p))
#define values_of(keys) to_floats(keys)
#define to_unsigned(keys) ((keys) - OUT_LOWEST)
#define to_signed(keys) ((keys) + OUT_LOWEST)
#else
#define keys_at(p) key_of_float(float_bits(load_floats(p)), 0)
#define values_of(keys) bits_float(float_of_key(keys, 0))
#define to_unsigned(keys) ((keys) ^ ~LARGEST_INT)
#define to_signed to_unsigned
#endif
