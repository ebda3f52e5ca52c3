// lists.h's functions, for the CPU.
typedef int Sum;
#define TEAM_SCAN_SCRATCH 1
#define ROOM_WORDS (DIM * TILE / 2)
#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

// A radix sort by those bits in which the keys differ.
FUNC void sort_list(u16 *list, const Bits *keys, int length) {
  SHARED u16 spare[TILE], places[DIGITS];
  Bits low = LAST_KEY, high = 0;
  for (int i = 0; i < length; i++) low = min(low, keys[i]), high = max(high, keys[i]);
  int passes = 0;
  for (Bits range = high - low; range; range >>= DIGIT_BITS) passes++;

  u16 *from = passes % 2 ? spare : list, *to = passes % 2 ? list : spare;
  for (int i = 0; i < length; i++) from[i] = i;
  for (int shift = 0; shift < passes * DIGIT_BITS; shift += DIGIT_BITS) {
    for (int digit = 0; digit < DIGITS; digit++) places[digit] = 0;
    for (int i = 0; i < length; i++) places[(keys[i] - low) >> shift & (DIGITS - 1)]++;
    for (int digit = 0, sum = 0; digit < DIGITS; digit++) {
      const int count = places[digit];
      places[digit] = sum;
      sum += count;
    }
    for (int i = 0; i < length; i++) to[places[(keys[from[i]] - low) >> shift & (DIGITS - 1)]++] = from[i];
    u16 *sorted = to;
    to = from, from = sorted;
  }
}

FUNC void sort_lists(int *room, Sum *scratch, const Bits *keys, int stride, int length, int size) {
  for (int axis = 0; axis < DIM; axis++) {
    u16 *list = (u16 *)room + axis * TILE;
    sort_list(list, keys + (i64)axis * stride, length);
    for (int i = length; i < size; i++) list[i] = i;
  }
}

FUNC void partition_list(u16 *list, const u8 *sides, int size) {
  SHARED u16 rights[TILE / 2 + 1];
  u16 *left = list, *right = rights;
  for (int first = 0; first < size; first += GROUP) UNROLLED(i, GROUP) {
    const int place = list[first + i], side = sides[place];
    *left = *right = place;  // a branch would be mispredicted half the time
    right += side, left += 1 - side;
  }
  ROLLED for (int first = 0; first < size / 2; first += GROUP) __builtin_memcpy(left + first, rights + first, 2 * GROUP);
}

FUNC void partition_lists(u16 *lists, Sum *scratch, const u8 *widest, int length, int bits) {
  SHARED u8 sides[TILE];
  const int child = 1 << (bits - 1);
  for (int start = 0; start < length; start += 2 * child) {
    const int own = widest[start >> bits];
    const u16 *split = lists + own * TILE + start;
    for (int first = 0; first < child; first += GROUP) UNROLLED(i, GROUP) {
      sides[split[first + i]] = 0;
      sides[split[child + first + i]] = 1;
    }
    for (int axis = 0; axis < DIM; axis++) if (axis != own) partition_list(lists + axis * TILE + start, sides, 2 * child);
  }
}
