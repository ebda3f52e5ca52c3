// On the CPU: between VECTOR pixels of CHANNELS interleaved floats, as CHANNELS vectors in memory's order, and a vector
// for each channel. Left to move the values one by one, clang finds no shuffle.
typedef VECTOR_OF(float, 2 * VECTOR) TwoFloats;

#define PLACES_4(place, n, k) place(n, k), place(n, k + 1), place(n, k + 2), place(n, k + 3)
#define PLACES_8(place, n, k) PLACES_4(place, n, k), PLACES_4(place, n, k + 4)
#define PLACES_16(place, n, k) PLACES_8(place, n, k), PLACES_8(place, n, k + 8)
// Where element k of vector n comes from.
#define SPLIT(n, k) (((k) * CHANNELS + n) % (4 * VECTOR))
#define JOINED(n, k) ((n * VECTOR + k) % CHANNELS * VECTOR + (n * VECTOR + k) / CHANNELS % VECTOR)

#define SHUFFLE(n, place) \
  if (n < CHANNELS) to[n] = __builtin_shufflevector(first, second, PASTE(PLACES_, VECTOR)(place, n, 0));
#define SHUFFLING(name, place)                                      \
  FUNC void name(Floats *to, const Floats *from) {                  \
    TwoFloats first, second;                                        \
    first.lo = from[0], first.hi = from[1];                         \
    second.lo = from[2 % CHANNELS], second.hi = from[3 % CHANNELS]; \
    SHUFFLE(0, place) SHUFFLE(1, place) SHUFFLE(2, place) SHUFFLE(3, place) \
  }
SHUFFLING(split_channels, SPLIT)
SHUFFLING(join_channels, JOINED)
