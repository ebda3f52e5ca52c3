// dst[i] = src[indices[i]] for rows of `row_length` UNITs; a negative index counts from the end.
// An index out of range sets `failed`, if there is one. A team moves TILE UNITs.
KERNEL(gather_rows)(GLOBAL const UNIT *restrict src, GLOBAL const INDEX *restrict indices,
                    GLOBAL UNIT *restrict dst, GLOBAL int *failed, i64 count, i64 rows, i64 row_length) {
  const i64 first = (i64)TILE_X * TILE;
  FOR_X(i, (int)min(count - first, (i64)TILE)) {
    const i64 element = first + i, row = element / row_length;
    const i64 index = (i64)indices[row], from = index < 0 ? index + rows : index;
    if (from >= 0 && from < rows) dst[element] = src[from * row_length + element - row * row_length];
    else if (failed) global_exchange(failed, 1);
  }
}
