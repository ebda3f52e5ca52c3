// The types of running_sums.cpu.c. It works on GROUP values at once, and if the window is SMALL, their sums have 16 bits.
#if SMALL
typedef u16 Sum;
#else
typedef u32 Sum;
#endif
#define GROUP (2 * VECTOR)
typedef Sum Sums __attribute__((ext_vector_type(GROUP), aligned(1)));
typedef u8 Bytes __attribute__((ext_vector_type(GROUP), aligned(1)));
#define sums_at(p) (*(Sums *)(p))
#define widened(p) __builtin_convertvector(*(const Bytes *)(p), Sums)
