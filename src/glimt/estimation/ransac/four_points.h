// The homography through four pairs of points. Each element of a vector is a problem of its own.
typedef struct { Floats x, y; } Point;

// Twice the signed area.
FUNC Floats area(Point a, Point b, Point c) { return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x); }

// The map that takes p[i] to q[i], with w > 0 at those points. It is all zeros, and the result 0, if three
// lie on a line, which covers a pair drawn twice, or if the horizon would pass between them.
FUNC Ints solve_four_points(Floats *h, const Point *p, const Point *q) {
  UNROLLED(k, 9) h[k] = splat(0);
  const Floats whole_p = area(p[0], p[1], p[2]), whole_q = area(q[0], q[1], q[2]);
  Ints is_sound = (fabs(whole_p) > 1e-6f) & (fabs(whole_q) > 1e-6f);
  // Each of the first three points is carried by the line through the other two, weighted to fit the fourth.
  UNROLLED(i, 3) {
    const Point b = p[(i + 1) % 3], c = p[(i + 2) % 3];
    const Floats part_p = area(p[3], b, c), part_q = area(q[3], q[(i + 1) % 3], q[(i + 2) % 3]);
    const Floats depth = part_q * whole_p / (part_p * whole_q);
    is_sound = is_sound & (fabs(part_p) > 1e-6f) & (fabs(part_q) > 1e-6f) & (depth > 0.0f);
    const Floats line[3] = {b.y - c.y, c.x - b.x, b.x * c.y - b.y * c.x}, image[3] = {q[i].x, q[i].y, splat(1)};
    UNROLLED(k, 9) h[k] = fma(depth / whole_p * image[k / 3], line[k % 3], h[k]);
  }
  UNROLLED(k, 9) h[k] = is_sound ? h[k] : splat(0);
  return is_sound;
}
