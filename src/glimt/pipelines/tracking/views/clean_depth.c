// Flying-pixel removal and smoothing.
// Turns raw depth into metres, with 0 where there is no reading to trust. A reading is a value that is
// finite, above 0 and not 65535. It is dropped if it lies outside nearest..furthest, if fewer than three of its
// eight neighbours have one, or if those span more than `steepest` times its own: that is an edge, where
// sensors blend the two surfaces into flying pixels. The others become the mean of the 3 x 3, taken over
// opposite neighbours that both have readings, so that a hole does not tilt it.
// A team makes TEAM_Y rows of TILE_W pixels.

// The readings from column x on, in metres; 0 for none, and outside the image.
FUNC Floats readings(GLOBAL const DEPTH *raw, int x, int y, int width, int height, float scale) {
  Floats values = splat(0);
  if (y < 0 || y >= height) return values;
  GLOBAL const DEPTH *row = raw + (i64)y * width;
  if (x >= 0 && x + VECTOR <= width) {
    values = load_floats(row + x);
  } else {
    for (int k = 0; k < VECTOR; k++) element(values, k) = x + k >= 0 && x + k < width ? (float)row[x + k] : 0.0f;
  }
  return ((values > 0.0f) & (values < 1e30f) & (values != 65535.0f)) ? values * scale : splat(0);
}

KERNEL(clean_depth)(GLOBAL const DEPTH *restrict raw, GLOBAL float *restrict metres, int width, int height, float scale,
                    float nearest, float furthest, float steepest) {
  const int y = TILE_Y * TEAM_Y + LANE_Y;
  if (y >= height) return;
  FOR_X(i, TILE_W / VECTOR) {
    const int x = TILE_X * TILE_W + i * VECTOR;
    if (x >= width) break;
    const Floats own = readings(raw, x, y, width, height, scale);
    Floats low = own, high = own, neighbors = splat(0), sum = own, summed = splat(1);
    UNROLLED(k, 4) {
      const int dx = k % 3 - 1, dy = k / 3 - 1;
      const Floats a = readings(raw, x + dx, y + dy, width, height, scale), b = readings(raw, x - dx, y - dy, width, height, scale);
      low = min(low, min(a > 0.0f ? a : own, b > 0.0f ? b : own)), high = max(high, max(a, b));
      neighbors += (a > 0.0f ? splat(1) : splat(0)) + (b > 0.0f ? splat(1) : splat(0));
      sum += min(a, b) > 0.0f ? a + b : splat(0), summed += min(a, b) > 0.0f ? splat(2) : splat(0);
    }
    const Floats kept = ((own >= nearest) & (own <= furthest) & (neighbors >= 3.0f) & (high - low <= steepest * own)) ? sum / summed : splat(0);
    GLOBAL float *out = metres + (i64)y * width + x;
    if (x + VECTOR <= width) {
      store_floats(out, kept);
    } else {
      for (int k = 0; k < width - x; k++) out[k] = element(kept, k);
    }
  }
}
