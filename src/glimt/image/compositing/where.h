// For elementwise.c: b where the mask a is not 0, and else c. The result's type holds both.
#include "runtime/elementwise/values.h"

FUNC OUT chosen(bool is_set, OUT if_set, OUT otherwise) { return is_set ? if_set : otherwise; }

#define COMBINE(a, b, c, option) chosen((a) != 0, b, c)
