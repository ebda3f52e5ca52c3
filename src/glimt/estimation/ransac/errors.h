// The two errors of a match between images: the transfer error, and Sampson's (Hartley and Zisserman, 4.2).
#include "estimation/ransac/sets.h"

// Between two rays the transfer error holds the noise of both, so its square is halved.
#define TRANSFER_NOISE (SOURCE == RAY ? 2 : 1)
#define TRANSFER_RESIDUALS (TARGET == RAY ? 3 : 2)

// The part of a gradient that lies in the image, where noise moves a point. A ray's lies across it already.
FUNC Vec3 in_image(Vec3 v) { return TARGET == RAY ? v : vec3(v.x, v.y, 0); }
FUNC Real plus_squared(Real sum, Vec3 v) { return fma(v.x, v.x, fma(v.y, v.y, TARGET == RAY ? fma(v.z, v.z, sum) : sum)); }
FUNC Real squared_in_image(Vec3 v) { return TARGET == RAY ? squared3(v) : fma(v.x, v.x, v.y * v.y); }

FUNC Vec3 transfer_residuals(Vec3 mapped, Vec3 target) {
  return TARGET == RAY ? cross3(target, mapped) : vec3(fma(-mapped.z, target.x, mapped.x), fma(-mapped.z, target.y, mapped.y), 0);
}

// From the target to where the source is mapped. Behind the camera or the horizon nothing fits.
FUNC Fraction transfer_error(Vec3 mapped, Vec3 target) {
  const Real over = squared_in_image(transfer_residuals(mapped, target));
  if (TARGET != RAY) return fraction(over, mapped.z * fabs(mapped.z));
  return fraction(over, dot3(mapped, target) > 0 ? TRANSFER_NOISE * squared3(mapped) : real(0));
}

// The gradient of residual k by `mapped`. It is at right angles to `mapped`, whose length changes no error.
FUNC Vec3 transfer_gradient(Vec3 mapped, Vec3 target, int k) {
  if (TARGET != RAY) return vec3((REAL)(k == 0), (REAL)(k == 1), -component(mapped, k) / mapped.z);
  const Vec3 gradient = cross3(axis3(k), target);
  return add_scaled3(gradient, -dot3(gradient, mapped) / squared3(mapped), mapped);
}

// To first order, how far the two points must move, together, for target' f source = 0.
FUNC Fraction sampson_error(Mat3 f, Match match) {
  const Vec3 line = mat_vec(f, match.source);
  const Real residual = dot3(line, match.target);
  return fraction(residual * residual, plus_squared(squared_in_image(vec_mat(match.target, f)), line));
}
