// The sums of `size` consecutive values, for the RUN windows that start in one run of RUN values.
//
// Those windows share all but their ends. Each is a suffix of that run, plus the whole runs after it, plus a
// prefix of the values after those. So the cost hardly grows with `size`, and since nothing is subtracted, a NaN
// or a huge value spoils only its own windows.
//
// HEAD(values) loads the run itself, and TOTAL(r) is the sum of the r-th run after it. TOTALS_AT_ONCE, which divides 32,
// says how many of those are loaded together.
// TAIL(values, count, skipped) loads `count` values, from `skipped` past the last whole run.
#include "image/filters/box/quotient.h"

#define WINDOW_SUMS(sums, size, HEAD, TOTAL, TAIL) {                                              \
    const int whole_runs = (size) / RUN, rest = (size) % RUN;                                     \
    Floats values[RUN], middle = splat(0);                                                        \
    if (whole_runs) {                                                                             \
      HEAD(sums);                                                                                 \
      UNROLLED(t, RUN - 1) sums[RUN - 2 - t] += sums[RUN - 1 - t];                                \
      /* short chains, so that rounding does not pile up */                                       \
      ROLLED for (int start = 1; start < whole_runs; start += 32) {                               \
        Floats part = splat(0);                                                                   \
        const int end = min(start + 32, whole_runs);                                              \
        if (TOTALS_AT_ONCE == 1) for (int r = start; r < end; r++) part += TOTAL(r);              \
        else ROLLED for (int r = start; r < end; r += TOTALS_AT_ONCE) {                           \
          UNROLLED(t, TOTALS_AT_ONCE) values[t] = r + t < whole_runs ? TOTAL(r + t) : splat(0);   \
          UNROLLED(t, TOTALS_AT_ONCE) part += values[t];                                          \
        }                                                                                         \
        middle += part;                                                                           \
      }                                                                                           \
      ROLLED for (int first = 0; first < rest; first += 4) {                                      \
        TAIL(values, 4, first);                                                                   \
        UNROLLED(t, 4) if (first + t < rest) middle += values[t];                                 \
      }                                                                                           \
      TAIL(values, RUN - 1, rest);                                                                \
      UNROLLED(t, RUN - 1) sums[t] += middle, middle += values[t];                                \
      sums[RUN - 1] += middle;                                                                    \
    } else {                                                                                      \
      UNROLLED(t, RUN) sums[t] = splat(0);                                                        \
      ROLLED for (int k = 0; k < rest; k++) {                                                     \
        TAIL(values, RUN, k);                                                                     \
        UNROLLED(t, RUN) sums[t] += values[t];                                                    \
      }                                                                                           \
    }                                                                                             \
  }

FUNC Floats run_total(const Floats *values) {
  Floats sum = splat(0);
  UNROLLED(t, RUN) sum += values[t];
  return sum;
}

// Gives the bytes of `/`.
FUNC void divide_run(Floats *sums, float divisor, float reciprocal) {
#if VECTOR > 1  // a CPU's divider works beside its other units
  UNROLLED(t, RUN) sums[t] /= divisor;
#else
  Floats quotients[RUN];
  Ints unsafe = splat_int(0);
  UNROLLED(t, RUN) {
    quotients[t] = quotient(sums[t], divisor, reciprocal);
    if (sizeof(IN) == 4 || USES_CVAL) unsafe |= !(fabs(quotients[t]) > 0x1p-70f) & (sums[t] != 0);
  }
  if (any_of(unsafe)) UNROLLED(t, RUN) quotients[t] = sums[t] / divisor;
  UNROLLED(t, RUN) sums[t] = quotients[t];
#endif
}
