// For elementwise.c: compares a and b in the type COMMON. The option has a bit for each outcome that gives True.
// With MIXED_SIGNS, one is signed and the other, like COMMON, is u64.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED_PAIR = 8 };

FUNC u8 compared(COMMON a, COMMON b, int option) {
  u8 if_less = (option & LESS) != 0, if_equal = (option & EQUAL) != 0, if_greater = (option & GREATER) != 0;
  u8 if_unordered = (option & UNORDERED_PAIR) != 0;
#if VECTOR > 1  // or clang would shift the option for each value, in 32 bits, at three times the cost
  __asm__("" : "+r"(if_less), "+r"(if_equal), "+r"(if_greater), "+r"(if_unordered));
#endif
  return a < b ? if_less : a > b ? if_greater : a == b ? if_equal : if_unordered;
}

#if MIXED_SIGNS
#define COMBINE(a, b, c, option) compared((a) < 0 ? 0 : (b) < 0 ? 1 : (a), (b) < 0 ? 0 : (a) < 0 ? 1 : (b), option)
#else
#define COMBINE(a, b, c, option) compared(a, b, option)
#endif
