// For listing some of a pair's matches in order: each lane takes a run of them.
#include "estimation/ransac/two_view.h"
typedef int Sum;
#include "primitives/scan/team_scan.h"

typedef struct { int first, end; } Run;

FUNC Run run_of_lane(int count) {
  const int length = padded((count + TEAM - 1) / TEAM);
  const Run run = {min(LANE * length, count), min((LANE + 1) * length, count)};
  return run;
}

FUNC Ints fit_at(int search, const Floats *m, GLOBAL const float *at, int pitch, float limit) {
  LOAD_MATCH(match, at, pitch);
  return one_if(is_within(squared_error(search, m, match), limit));
}

FUNC int fitting_in(Run run, int search, const Floats *m, GLOBAL const float *points, int pitch, float limit) {
  Ints fitting = splat_int(0);
  for (int i = run.first; i < run.end; i += VECTOR) fitting += fit_at(search, m, points + i, pitch, limit);
  return total_of(fitting);
}
