// starts[key] is the first place in `order` whose key is at least that, by binary search. `order` sorts the `length`
// keys. A team takes TILE of the `count` starts.
KERNEL(find_starts)(GLOBAL const int *restrict keys, GLOBAL const int *restrict order, GLOBAL int *restrict starts, int length, int count) {
  FOR_X(k, min(TILE, count - TILE_X * TILE)) {
    const int key = TILE_X * TILE + k;
    int low = 0, high = length;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (keys[order[middle]] < key) low = middle + 1;
      else high = middle;
    }
    starts[key] = low;
  }
}
