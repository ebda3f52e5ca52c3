// `glimt.Camera` in kernels: OpenCV's pinhole model with Brown-Conrady distortion, and its fisheye model
// (Kannala and Brandt 2006). camera.py's `camera_record` fills the struct.
#include "primitives/maths/transcendental.h"
#include "primitives/maths/vectors.h"

enum { IDEAL_PINHOLE, DISTORTED_PINHOLE, FISHEYE };

typedef struct {
  REAL fx, fy, cx, cy;
  REAL k[6], p[2];     // the radial and the tangential terms
  REAL widest;         // where the lens model folds back: the squared tangent, or for a fisheye the squared angle
  REAL width, height;  // of the image; 0 where that is not known
  int model;
} Camera;

#define UNDISTORTING_STEPS 12  // Newton's, as in lenses.py

// The radial factor at a squared radius (a fisheye's: a squared angle), and its slope by that square.
FUNC Real radial_factor(Camera c, Real r2, Real *slope) {
  const REAL k4 = c.model == FISHEYE ? c.k[3] : 0;
  const Real over = 1 + r2 * (c.k[0] + r2 * (c.k[1] + r2 * (c.k[2] + r2 * k4)));
  *slope = c.k[0] + r2 * (2 * c.k[1] + r2 * (3 * c.k[2] + r2 * (4 * k4)));
  if (c.model == FISHEYE || (c.k[3] == 0 && c.k[4] == 0 && c.k[5] == 0)) return over;
  const Real under = 1 + r2 * (c.k[3] + r2 * (c.k[4] + r2 * c.k[5])), factor = over / under;
  *slope = (*slope - factor * (c.k[3] + r2 * (2 * c.k[4] + r2 * (3 * c.k[5])))) / under;
  return factor;
}

// Where a pinhole's lens takes a point of the plane z = 1. Its Jacobian is symmetric: `slopes` gets xx, xy and yy.
FUNC Vec2 distorted(Camera c, Real x, Real y, Vec3 *slopes) {
  Real slope;
  const Real r2 = x * x + y * y, factor = radial_factor(c, r2, &slope), common = factor + 2 * (c.p[0] * y + c.p[1] * x);
  *slopes = vec3(common + x * (2 * slope * x + 4 * c.p[1]), 2 * (slope * x * y + c.p[0] * x + c.p[1] * y), common + y * (2 * slope * y + 4 * c.p[0]));
  return vec2(x * common + c.p[1] * r2, y * common + c.p[0] * r2);
}

// The pixel that shows a point of the camera's frame, and the gradients of its x and y by that point.
// False if the point is behind a pinhole, or beyond where the lens model holds.
FUNC Truth project_with_gradients(Camera c, Vec3 p, Vec2 *pixel, Vec3 *of_x, Vec3 *of_y) {
  Vec2 at;
  Truth is_seen;
  if (c.model == FISHEYE) {
    const Real r2 = p.x * p.x + p.y * p.y, r = sqrt(r2), angle = arctangent(r, p.z);
    Real slope;
    const Real factor = radial_factor(c, angle * angle, &slope), growth = (factor + 2 * slope * angle * angle) / (r2 + p.z * p.z);
    const Real gain = r > 0 ? angle * factor / r : 1 / p.z, bend = r > 0 ? (growth * p.z - gain) / r2 : real(0);
    at = vec2(gain * p.x, gain * p.y);
    *of_x = vec3(gain + bend * p.x * p.x, bend * p.x * p.y, -growth * p.x);
    *of_y = vec3(bend * p.x * p.y, gain + bend * p.y * p.y, -growth * p.y);
    is_seen = (angle * angle <= c.widest) & ((r > 0) | (p.z > 0));
  } else {
    const Real nearness = 1 / p.z, x = p.x * nearness, y = p.y * nearness;
    Vec3 slopes = vec3(1, 0, 1);
    at = c.model == DISTORTED_PINHOLE ? distorted(c, x, y, &slopes) : vec2(x, y);
    *of_x = scale3(vec3(slopes.x, slopes.y, -(slopes.x * x + slopes.y * y)), nearness);
    *of_y = scale3(vec3(slopes.y, slopes.z, -(slopes.y * x + slopes.z * y)), nearness);
    is_seen = (p.z > 0) & (x * x + y * y <= c.widest);
  }
  *pixel = vec2(muladd(at.x, c.fx, c.cx), muladd(at.y, c.fy, c.cy));
  *of_x = scale3(*of_x, real(c.fx)), *of_y = scale3(*of_y, real(c.fy));
  return is_seen;
}

FUNC Truth project(Camera c, Vec3 p, Vec2 *pixel) {
  Vec3 of_x, of_y;  // the compiler drops their arithmetic
  return project_with_gradients(c, p, pixel, &of_x, &of_y);
}

// The direction that a pixel sees: for a pinhole with z = 1, for a fisheye of length 1. NaN if there is none.
FUNC Vec3 ray_of(Camera c, Real column, Real row) {
  const Real x = (column - c.cx) / c.fx, y = (row - c.cy) / c.fy, seen = sqrt(x * x + y * y);
  Vec3 ray = vec3(x, y, 1);
  if (c.model == IDEAL_PINHOLE) return ray;
  Real residual = real(0), reach;
  if (c.model == FISHEYE) {
    Real angle = min(seen, real(0.9) * sqrt(real(c.widest))), slope, sine;
    ROLLED for (int step = 0; step < UNDISTORTING_STEPS; step++) {
      const Real factor = radial_factor(c, angle * angle, &slope);
      residual = angle * factor - seen;
      angle -= residual / (factor + 2 * slope * angle * angle);
    }
    sine_and_cosine(angle, &sine, &ray.z);
    const Real gain = seen > 0 ? sine / seen : real(1);
    ray.x = gain * x, ray.y = gain * y, reach = angle < 0 ? INFINITE : angle * angle;
  } else {
    // Start inside the fold, since beyond it Newton's method walks away.
    const Real shrink = min(real(1), real(0.9) * sqrt(real(c.widest)) / (seen + EPSILON));
    ray.x *= shrink, ray.y *= shrink;
    ROLLED for (int step = 0; step < UNDISTORTING_STEPS; step++) {
      Vec3 j;
      const Vec2 at = distorted(c, ray.x, ray.y, &j);
      const Real dx = at.x - x, dy = at.y - y, gain = 1 / (j.x * j.z - j.y * j.y);
      ray.x -= gain * (j.z * dx - j.y * dy), ray.y -= gain * (j.x * dy - j.y * dx);
      residual = fabs(dx) + fabs(dy);
    }
    reach = ray.x * ray.x + ray.y * ray.y;
  }
  return select3((fabs(residual) < real(1e-4)) & (reach <= c.widest), ray, vec3(NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER));
}

// The point that a pixel sees at this z.
FUNC Vec3 unproject(Camera c, Real column, Real row, Real z) {
  const Vec3 ray = ray_of(c, column, row);
  return scale3(ray, c.model == FISHEYE ? z / ray.z : z);
}
