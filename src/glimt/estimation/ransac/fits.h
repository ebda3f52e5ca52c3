// What a RANSAC search leaves: fits[set][KEPT], the best models of each set. An empty one is all zeros.
#include "primitives/maths/real.h"

#define KEPT 4

typedef struct {
  REAL model[12];                     // 3 x 4: the matrix, and beside it the translation if there is one
  REAL inliers, loss, squared_error;  // over all the matches; the last two sum over the inliers, in shares of the limit
  REAL subset_score;                  // of the best hypothesis that was tried for this place
  REAL distinct, evidence;            // from significance.c
} Fit;

#define score_of(fit) ((fit).inliers - (fit).loss)

FUNC GLOBAL const Fit *best_of(GLOBAL const Fit *fits, int set) {
  GLOBAL const Fit *kept = fits + (i64)set * KEPT, *best = kept;
  for (int k = 1; k < KEPT; k++) best = score_of(kept[k]) > score_of(*best) ? kept + k : best;
  return best;
}
