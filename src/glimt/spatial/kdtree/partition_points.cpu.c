// partition_points.c for the CPU. It moves one array at a time, so that few streams of memory are open at once.
#include "spatial/kdtree/cuts.h"

#if VECTOR == 16 && !IS_DOUBLE
// With AVX-512's compression. Bit i of sides[r] sends place 16 r + i to the right.
#define SIDES (TILE / 16)
FUNC u16 present(int r, int length) { return length - 16 * r < 16 ? (1 << (length - 16 * r)) - 1 : 0xffff; }
FUNC Ints load_present(const void *values, int r, int length) {
  return __builtin_ia32_loaddqusi512_mask((const int *)values + 16 * r, splat_int(0), present(r, length));
}

FUNC void find_sides(u16 *sides, const Bits *along, int length, int going_left, Pivot pivot) {
  for (int r = 0; 16 * r < length; r++) {
    const Keys keys = (Keys)load_present(along, r, length);
    const Ints is_right = (keys > pivot.key) | ((keys == pivot.key) & (RAMP + 16 * r >= pivot.tied_from));
    sides[r] = __builtin_ia32_cvtd2mask512(is_right);
  }
}

FUNC void move_array(void *left, void *right, const void *from, int size, const u16 *sides, int length, int going_left) {
  int *to[2] = {left, right};
  for (int r = 0; 16 * r < length; r++) UNROLLED(side, 2) {
    const Ints values = load_present(from, r, length);
    const u16 chosen = (side ? sides[r] : ~sides[r]) & present(r, length);
    __builtin_prefetch(to[side] + 256, 1);
    __builtin_ia32_storedqusi512_mask(to[side], __builtin_ia32_compresssi512_mask(values, values, chosen), (1 << count_bits(chosen)) - 1);
    to[side] += count_bits(chosen);
  }
}
#else
// Here `sides` lists the tile's places, those that go left first.
#define SIDES TILE
FUNC void find_sides(u16 *sides, const Bits *along, int length, int going_left, Pivot pivot) {
  for (int i = 0, left = 0, right = going_left; i < length; i++) {
    const int side = goes_right(along[i], i, pivot);
    sides[left + ((right - left) & -side)] = i;  // a branch would be mispredicted half the time
    right += side, left += 1 - side;
  }
}

FUNC void move_array(u8 *left, u8 *right, const u8 *from, i64 size, const u16 *sides, int length, int going_left) {
  _Pragma("unroll 4") for (int i = 0; i < going_left; i++) __builtin_memcpy(left + i * size, from + sides[i] * size, size);
  sides += going_left;
  _Pragma("unroll 4") for (int i = 0; i < length - going_left; i++) __builtin_memcpy(right + i * size, from + sides[i] * size, size);
}
#endif

FUNC void count_into(int *histogram, const Bits *keys, int length, Cut cut) {
  SHARED int bins[2][BINS];  // two, so that equal neighbours do not wait for each other
  for (int b = 0; b < BINS; b++) bins[0][b] = bins[1][b] = 0;
  _Pragma("unroll 4") for (int i = 0; i < length; i++) bins[i & 1][bin_of(&cut, keys[i])]++;
  for (int b = 0; b < BINS; b++) if (bins[0][b] + bins[1][b]) global_add(histogram + b, bins[0][b] + bins[1][b]);
}

KERNEL(partition_arrays)(GLOBAL const KEY *restrict keys, GLOBAL const int *restrict indices,
                         GLOBAL const Pivot *restrict splitters, GLOBAL const Cut *restrict cuts,
                         GLOBAL const int *restrict lefts, GLOBAL KEY *restrict moved_keys, GLOBAL int *restrict moved_indices,
                         GLOBAL int *restrict histograms, int count, int stride, int first_node, int bits) {
  SHARED u16 sides[SIDES];
  SHARED Bits dropped[TILE];
  SHARED int places[TILE];
  const int tile = TILE_X * TILE, length = min(TILE, count - tile), start = tile >> bits << bits;
  const int node = first_node + (tile >> bits), going_left = lefts[TILE_X];
  int earlier = 0;
  for (int t = start / TILE; t < TILE_X; t++) earlier += lefts[t];
  const int left = start + earlier, right = tile - earlier + (1 << (bits - 1));
  const Cut cut = cuts[node];
  find_sides(sides, keys + (i64)(node ? cut.axis : 0) * stride + tile, length, going_left,
             pivot_at(cut.median, cut.tied_from - tile));

  for (int axis = 0; axis < DIM; axis++) {
    Bits *moved = moved_keys + (i64)axis * stride;
    move_array((u8 *)(moved + left), (u8 *)(node ? moved + right : dropped), (const u8 *)(keys + (i64)axis * stride + tile),
               sizeof(Bits), sides, length, going_left);
    if (histograms) for (int side = 0; side < (node ? 2 : 1); side++) {
      const Cut child = cuts[node ? 2 * node + side : 1];
      if (child.axis == axis)
        count_into(histograms + (2 * (tile >> bits) + side) * BINS, moved + (side ? right : left), side ? length - going_left : going_left, child);
    }
  }
  if (!indices) for (int i = 0; i < length; i += VECTOR) store_ints(places + i, RAMP + tile + i);
  move_array((u8 *)(moved_indices + left), node ? (u8 *)(moved_indices + right) : (u8 *)dropped,
             (const u8 *)(indices ? indices + tile : places), sizeof(int), sides, length, going_left);
}
