// The kernel dialect. cuda.h, opencl.h or cpu.h comes before this file and defines:
//
//   u8 i16 u16 u32 i64 u64          integer types; `int` has 32 bits
//   double                          where traits.float64: operators, fma sqrt fabs floor rint min max,
//                                   double_bits and bits_double
//   KERNEL(name)(parameters) { }    a kernel. FUNC marks a helper, always inlined
//   GLOBAL, SHARED, IN_SHARED       device memory; an array that a team shares; a pointer into one
//   TILE_X, TILE_Y, TILE_Z, TILES_X which tile this team makes, and how many lie along x
//   LANE_X, LANE_Y                  this lane's place in its TEAM_X x TEAM_Y team; on the CPU, 1 x 1
//   team_sync()                     a barrier that orders SHARED memory
//   team_sync_global()              one that also orders the team's own use of GLOBAL memory
//   global_add, _min, _max          atomics on 32-bit integers; they return the old value
//   global_exchange(p, v), global_compare_exchange(p, expected, v)
//   shared_add, _min, _max          atomics in SHARED memory; they return nothing
//   shared_fetch_min(p, v)          shared_min that returns the old value
//   global_load(p), shared_load(p)  an int that other lanes may be changing by atomics
//   advance(p, count, bytes)        p moved on by count * bytes, both at least 0, in one instruction
//   lowest_bit(u32)                 the index of the lowest set bit; on the CPU also of a u64
//   count_bits(u32)                 how many bits are set; likewise
//   pick_bytes(a, b, which)         on a GPU, a word of the bytes of a (0 to 3) and b (4 to 7) that
//                                   the four hex digits of `which` name
//
// A lane works on VECTOR adjacent values at once: 1 on a GPU, a register's worth on the CPU.
//
//   Floats, Ints                    VECTOR values, with C's operators. Scalars mix in freely.
//                                   Combine comparisons with & and |, and use them in ?: or any_of
//   splat(x), splat_int(x), RAMP    x in every element; the Ints 0, 1, 2, ...
//   element(v, i), any_of(c)
//   load_floats(p), load_ints(p)    from any type, at any alignment
//   store_floats(p, v), store_ints(p, v)
//   to_floats, to_ints              conversions; to_ints rounds towards zero
//   float_bits, bits_float          the same bits, as the other type
//   fma sqrt fabs floor rint        exact, on scalars and vectors; rint takes halves to even
//   min max                         unspecified for NaN, and between -0 and +0
//   min_halves(a, b)                the minima of Ints taken as pairs of u16; the CPU also has min_bytes
//   max_halves(a, b), max_bytes     the maxima
//   add_difference(sum, a, b)       on a GPU, sum + |a - b| of ints, in one instruction
//   bytes_from(low, high, shift)    on a GPU, the word that starts `shift` bytes into two words
//   saturate(v)                     v, which is not NaN, brought into 0..1; free on a GPU
//   half_bits(v)                    the bits of the float16 nearest to v, which is not NaN
//   saturated_u8(v), _u16, _i16     where SATURATED is defined: a float as a pixel, in one instruction
//   saturated_bytes(a, b, c, d)     where it is defined: a word of four such bytes, with a's the lowest
//   dot_words(sum, a, b)            sum + the dot product of the DOT_WIDTH bytes packed in the word a
//                                   and in each word of b; b's bytes are stored less DOT_BIAS
//   dot_halves(sum, a, b, high)     on a GPU, sum + the dot product of a's two i16 and b's low or high two u8
//
// A parameter may be a `typedef struct`, or point to one; source.py's struct_type gives its NumPy type.
// primitives/maths has vectors, normal equations, losses and sums, in either precision.
//
// Results must not depend on the team's size or on VECTOR.

#define TEAM (TEAM_X * TEAM_Y)
#define LANE (LANE_Y * TEAM_X + LANE_X)

// The team shares a loop's iterations.
#define FOR_X(i, n) for (int i = LANE_X; i < (n); i += TEAM_X)
#define FOR_Y(j, n) for (int j = LANE_Y; j < (n); j += TEAM_Y)
#define FOR_TEAM(i, n) for (int i = LANE; i < (n); i += TEAM)
// The same where n <= most, a constant. Told that a loop runs once, a GPU's compiler stops hoisting
// its addresses into registers.
#define SHARED_LOOP(i, lane, lanes, n, most) \
  for (int i = lane, i##_done = 0; (lanes == 1 || i##_done < (most)) && i < (n); i += lanes, i##_done += lanes)
#define FOR_X_UP_TO(i, n, most) SHARED_LOOP(i, LANE_X, TEAM_X, n, most)
#define FOR_TEAM_UP_TO(i, n, most) SHARED_LOOP(i, LANE, TEAM, n, most)
#define ROLLED _Pragma("unroll 1")
// The teams along x share a loop, for work whose amount only the device knows.
#define FOR_TILES(i, n) for (int i = TILE_X; i < (n); i += TILES_X)
#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

// Marks a parameter that launches only add to, by atomics, so that they may overlap.
#define UNORDERED

// A parameter for a few numbers. Read at constant indices, they cost a GPU no load and no register.
typedef struct { float at[132]; } Table;

#define PASTE_EXPANDED(a, b) a##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)
#define LARGEST_INT 0x7fffffff

#if VECTOR == 1
typedef float Floats;
typedef int Ints;
#define RAMP 0
#define splat(x) ((float)(x))
#define splat_int(x) ((int)(x))
#define element(v, i) (v)
#define any_of(condition) (condition)
#define load_floats(p) ((float)*(p))
#define load_ints(p) ((int)*(p))
#define store_floats(p, v) (*(p) = (v))
#define store_ints(p, v) (*(p) = (v))
#define to_floats(v) ((float)(v))
#define to_ints(v) ((int)(v))
#endif
