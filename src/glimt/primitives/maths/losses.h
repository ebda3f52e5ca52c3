// Robust losses (M-estimators, Huber 1964), as functions of s = (error / scale)^2. Each is about s for small
// errors, and its derivative is the weight for iteratively reweighted least squares.
#include "primitives/maths/transcendental.h"

enum { SQUARED_LOSS, HUBER_LOSS, CAUCHY_LOSS, TUKEY_LOSS, TRUNCATED_LOSS };  // as in losses.py

FUNC Real robust_loss(int loss, Real s) {
  if (loss == HUBER_LOSS) return s > 1 ? 2 * sqrt(s) - 1 : s;
  if (loss == CAUCHY_LOSS) return log_one_plus(s);
  const Real capped = s < 1 ? s : real(1);  // NaN costs the most
  if (loss == TUKEY_LOSS) return capped * muladd(capped, muladd(capped, real(1.0 / 3), -1), 1);
  return loss == TRUNCATED_LOSS ? capped : s;
}

FUNC Real robust_weight(int loss, Real s) {
  if (loss == HUBER_LOSS) return s > 1 ? 1 / sqrt(s) : real(1);
  if (loss == CAUCHY_LOSS) return 1 / (1 + s);
  if (loss == TUKEY_LOSS) return s < 1 ? (1 - s) * (1 - s) : real(0);
  if (loss == TRUNCATED_LOSS) return s < 1 ? real(1) : real(0);
  return real(1);
}
