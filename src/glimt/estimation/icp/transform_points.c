// moved = motion * points, for a 3x4 `motion` stored row by row. A team takes TILE points.
KERNEL(transform_points)(GLOBAL const COORDINATE *restrict points, GLOBAL const COORDINATE *restrict motion,
                         GLOBAL COORDINATE *restrict moved, int count) {
  FOR_TEAM(j, min(TILE, count - TILE_X * TILE)) {
    const i64 first = (i64)(TILE_X * TILE + j) * 3;
    UNROLLED(a, 3) {
      COORDINATE sum = 0;
      UNROLLED(b, 3) sum += motion[4 * a + b] * points[first + b];
      moved[first + a] = sum + motion[4 * a + 3];
    }
  }
}
