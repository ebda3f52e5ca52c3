// dst = src, in another type. A team converts TILE values.
KERNEL(convert_coordinates)(GLOBAL const FROM *restrict src, GLOBAL TO *restrict dst, i64 count) {
  const i64 first = (i64)TILE_X * TILE;
  FOR_TEAM(i, (int)min(count - first, (i64)TILE)) dst[first + i] = (TO)src[first + i];
}
