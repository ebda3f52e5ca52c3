// Copies an array of up to four axes between any two sets of strides, counted in UNITs.
// A team moves TILE consecutive elements, in row-major order.
KERNEL(copy_strided)(GLOBAL const UNIT *restrict src, GLOBAL UNIT *restrict dst, i64 count,
                     i64 length1, i64 length2, i64 length3,
                     i64 src0, i64 src1, i64 src2, i64 src3, i64 dst0, i64 dst1, i64 dst2, i64 dst3) {
  const i64 first = (i64)TILE_X * TILE;
  FOR_X(i, (int)min(count - first, (i64)TILE)) {
    const i64 element = first + i, row = element / length3, plane = row / length2, at0 = plane / length1;
    const i64 at1 = plane - at0 * length1, at2 = row - plane * length2, at3 = element - row * length3;
    dst[at0 * dst0 + at1 * dst1 + at2 * dst2 + at3 * dst3] = src[at0 * src0 + at1 * src1 + at2 * src2 + at3 * src3];
  }
}
