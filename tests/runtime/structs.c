// Structs as arrays and as a parameter, and the atomics. A team takes 64 items.
#define LENGTH 3
typedef struct { u8 flag; REAL values[LENGTH][2]; } Inner;
typedef struct {
  int number;  // padding follows it; when REAL is double
  Inner inner;
  i16 a, b;
} Outer;

KERNEL(structs)(GLOBAL const Outer *restrict in, GLOBAL Outer *restrict out, int gap, Outer extra, GLOBAL int *tally) {
  FOR_TEAM(j, 64) {
    const int i = 64 * TILE_X + j;
    Outer item = in[i];
    item.inner.values[2][1] += extra.inner.values[1][0], item.b = extra.a + gap + sizeof(Outer);
    out[i] = item;
    global_min(tally, item.number), global_max(tally + 1, item.number);
    for (int seen = 0, expected = -1; seen != expected;) expected = seen, seen = global_compare_exchange(tally + 2, expected, expected + 2);
  }
}
