// What the kernels that fit two-view geometry share. All work on many pairs of views; the last tile index
// picks one. No result depends on that index, on `pitch`, or on the other pairs.
//
//   points[pair][4][pitch]   x and y of the sources, then of the targets: centred, and scaled alike to about 1.
//                            NaN follows the last of counts[pair], up to a multiple of VECTOR
//   limits[pair]             the squared threshold, in those units
//   fits[pair][3][KEPT]      for each search, the best matrices so far
#include "estimation/ransac/four_points.h"
#include "estimation/ransac/sampling.h"

// The searches. The last two both give fundamental matrices, with target' F source = 0.
#define HOMOGRAPHY 0
#define FUNDAMENTAL 1
#define PARALLAX 2  // from the homography and two matches off its plane

// A fit is a matrix, row by row, and then these. An empty one is all zeros.
#define FIT_SCORE 9
#define FIT_INLIERS 10
#define FIT_ROUGH_SCORE 11  // of the best hypothesis that was refined for this place
#define FIT 12
#define KEPT 4
#define ROUGH 10  // a hypothesis: a matrix and its score

#define OFF_PLANE 4.0f  // squared thresholds; nearer matches may owe their parallax to noise
#define SAMPLE 512      // hypotheses are ranked, and evidence is weighed, on at most this many matches
#define NOT_A_NUMBER bits_float(0x7fc00000)

typedef struct { Point source, target; } Match;
typedef struct { Floats over, under; } Fraction;

#define LOAD_MATCH(match, at, pitch)                                                      \
  const Match match = {{load_floats(at), load_floats((at) + (pitch))},                    \
                       {load_floats((at) + 2 * (pitch)), load_floats((at) + 3 * (pitch))}}
#define SPLAT_MATCH(match, at, pitch) \
  const Match match = {{splat((at)[0]), splat((at)[pitch])}, {splat((at)[2 * (pitch)]), splat((at)[3 * (pitch)])}}
#define SPLAT_MATRIX(m, at) Floats m[9]; UNROLLED(m##_entry, 9) m[m##_entry] = splat((at)[m##_entry])
// The team shares n values, a vector at a time.
#define FOR_VECTORS(i, n) for (int i = LANE * VECTOR; i < (n); i += TEAM * VECTOR)

FUNC int padded(int count) { return (count + VECTOR - 1) / VECTOR * VECTOR; }
FUNC Ints one_if(Ints condition) { return condition & 1; }

FUNC int total_of(Ints v) {
  int total = 0;
  for (int k = 0; k < VECTOR; k++) total += element(v, k);
  return total;
}

FUNC GLOBAL const float *fits_of(GLOBAL const float *fits, int pair, int search) { return fits + ((i64)pair * 3 + search) * KEPT * FIT; }

FUNC GLOBAL const float *best_of(GLOBAL const float *kept) {
  int best = 0;
  for (int k = 1; k < KEPT; k++) best = kept[k * FIT + FIT_SCORE] > kept[best * FIT + FIT_SCORE] ? k : best;
  return kept + best * FIT;
}

// Copies min(count, SAMPLE) matches, one from each stretch of the list, to four rows of SAMPLE.
FUNC void take_sample(IN_SHARED float *sample, GLOBAL const float *points, int count, int pitch) {
  const int taken = min(count, SAMPLE);
  FOR_TEAM(i, padded(taken)) {
    const int first = count > SAMPLE ? (int)((i64)i * count / SAMPLE) : i;
    const int index = count > SAMPLE ? first + drawn_index(0, i, count / SAMPLE) : i;
    UNROLLED(k, 4) sample[k * SAMPLE + i] = points[k * pitch + index];
  }
}

FUNC Floats row_times(const Floats *m, int row, Point p) { return fma(m[3 * row], p.x, fma(m[3 * row + 1], p.y, m[3 * row + 2])); }
FUNC Floats times_column(Point p, const Floats *m, int column) { return fma(m[column], p.x, fma(m[3 + column], p.y, m[6 + column])); }
FUNC Floats squared_length(Floats x, Floats y) { return fma(x, x, y * y); }

// The squared error: in the target for a homography, and Sampson's for a fundamental matrix. It is within a
// limit if over < limit * under, which fails behind the horizon, for NaN, and for a matrix of zeros.
FUNC Fraction squared_error(int search, const Floats *m, Match match) {
  const Floats a = row_times(m, 0, match.source), b = row_times(m, 1, match.source), c = row_times(m, 2, match.source);
  Fraction error;
  if (search == HOMOGRAPHY) {
    error.over = squared_length(fma(-c, match.target.x, a), fma(-c, match.target.y, b));
    error.under = c * fabs(c);
  } else {
    const Floats residual = fma(a, match.target.x, fma(b, match.target.y, c));
    const Floats d = times_column(match.target, m, 0), e = times_column(match.target, m, 1);
    error.over = residual * residual;
    error.under = fma(a, a, fma(b, b, squared_length(d, e)));
  }
  return error;
}

FUNC Ints is_within(Fraction error, float limit) { return error.over < limit * error.under; }

// 1 - the squared error's share of the limit, or 0 beyond it. Its cube is Tukey's biweight.
FUNC Floats slack_of(Fraction error, float limit) {
  return is_within(error, limit) ? 1.0f - error.over / (limit * error.under) : splat(0);
}

// Matrices as vectors of nine.
FUNC Floats dot9(const Floats *a, const Floats *b) {
  Floats sum = a[0] * b[0];
  UNROLLED(k, 8) sum = fma(a[k + 1], b[k + 1], sum);
  return sum;
}

FUNC void add_multiple(Floats *sum, Floats factor, const Floats *v) { UNROLLED(k, 9) sum[k] = fma(factor, v[k], sum[k]); }

FUNC void make_unit(Floats *v) {
  const Floats gain = 1.0f / sqrt(dot9(v, v));
  UNROLLED(k, 9) v[k] *= gain;
}

// The determinant's gradient. Its dot product with m is three times the determinant.
FUNC void cofactors(Floats *out, const Floats *m) {
  UNROLLED(i, 3) UNROLLED(j, 3) {
    const int up = (i + 1) % 3 * 3, down = (i + 2) % 3 * 3, left = (j + 1) % 3, right = (j + 2) % 3;
    out[3 * i + j] = fma(m[up + left], m[down + right], -(m[up + right] * m[down + left]));
  }
}
