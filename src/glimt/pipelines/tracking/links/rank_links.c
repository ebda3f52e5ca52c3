// The verdict on each link, and the consensus between them, so that the host is left only decisions.
// Writes the measurements in order: those that pass, strongest first, then the others, then the unused places.
// Each link proposes a pose for the frame. For each that passes, this finds:
//
//   agreeing    the links that pass and propose the same pose, within the drift that their lengths allow
//   anchors     those of them that are from keyframes; and the strongest, if it overlaps far more than any keyframe
//   fused       the anchors' information-weighted mean, as T_view_frame
//
// One team does it all, for at most MOST_PAIRS links.
#include "geometry/motion.h"
#include "primitives/maths/transcendental.h"
#include "pipelines/tracking/links/records.h"

#define MOST_PAIRS 16
#define FULL_OVERLAP 40.0f    // the strength of a link by shape alone, whose cells all agree
#define ENOUGH_INLIERS 40.0f  // to a keyframe
#define LEAST_CONTRAST 4.0f   // grey levels; a frame with less is dark or bare, and correlates with nothing

FUNC bool passes(Comparison c, float overlap, float conflict, float correlation) {
  return c.overlap >= overlap && c.conflict <= conflict && c.correlation >= correlation;
}

FUNC int verdict_on(GLOBAL const Fitted *fitted, Comparison c) {
  if (!fitted->is_found) return REJECTED;
  if (fitted->inliers == 0.0f) return passes(c, 0.3f, 0.15f, c.contrast < LEAST_CONTRAST ? -2.0f : 0.5f) ? FOR_TRACKING : REJECTED;
  if (!(c.line_distance >= 1.0f)) return REJECTED;
  if (fitted->inliers >= 20.0f && passes(c, 0.15f, 0.15f, 0.75f)) return FOR_LOOPS;
  return passes(c, 0.05f, 0.4f, 0.5f) ? FOR_TRACKING : REJECTED;
}

// The rotation's axis, times the sine of its angle.
FUNC Vec3 sine_vector(Mat3 r) { return scale3(vec3(r.z.y - r.y.z, r.x.z - r.z.x, r.y.x - r.x.y), 0.5f); }

// How much a motion changes the view of a scene at this depth, in radians.
FUNC float separation(Motion m, float depth) {
  return arctangent(length3(sine_vector(m.rotation)), 0.5f * (trace3(m.rotation) - 1.0f)) + length3(m.translation) / depth;
}

FUNC Motion between(Motion from, Motion to) { return motion(mat_mat(transposed(from.rotation), to.rotation), moved_back(from, to.translation)); }

// T_view_frame, with the sensor's errors taken out.
FUNC Motion corrected_step(GLOBAL const Fitted *fitted, GLOBAL const Derivatives *derivatives, GLOBAL const Request *request) {
  float twist[6] = {0};
  UNROLLED(a, 6) UNROLLED(term, TERMS) twist[a] = fma(derivatives->sensitivity[a * TERMS + term], request->terms[term], twist[a]);
  const Motion m = after_twist(motion_at(fitted->motion), twist);
  return motion(orthonormalized(transposed(m.rotation)), moved_back(m, zero3()));
}

FUNC void store_pose(GLOBAL float *pose, Motion m) {
  store_motion(pose, m);
  UNROLLED(i, 4) pose[12 + i] = i == 3;
}

FUNC void store_twist(IN_SHARED float *twist, Motion m) {
  UNROLLED(a, 3) twist[a] = component(sine_vector(m.rotation), a), twist[3 + a] = component(m.translation, a);
}

FUNC void add_proposal(float *sum, IN_SHARED const float *twist, GLOBAL const Fitted *fitted) {
  UNROLLED(i, TRIANGLE(6)) sum[i] += fitted->information[i];
  UNROLLED(a, 6) UNROLLED(b, 6) sum[TRIANGLE(6) + a] -= fitted->information[SYMMETRIC(a, b)] * twist[b];
}

FUNC void store_covariance_row(GLOBAL float *row, int a, GLOBAL const Fitted *fitted, float view_change, float depth) {
  float factored[TRIANGLE(6)], column[6];
  UNROLLED(i, TRIANGLE(6)) factored[i] = fitted->information[i];
  UNROLLED(b, 6) column[b] = a == b;
  const bool is_definite = factor_ldlt(factored, 6);
  solve_ldlt(factored, 6, column);
  const float shared_error = (LEAST_ERROR + ERROR_PER_RADIAN * view_change) * (a < 3 ? 1.0f : depth);
  UNROLLED(b, 6) row[b] = is_definite ? column[b] + (a == b) * shared_error * shared_error : (a == b) * 1e6f;
}

KERNEL(rank_links)(GLOBAL const Request *restrict requests, GLOBAL const Fitted *restrict fitted, GLOBAL const Comparison *restrict comparisons,
                   GLOBAL const Derivatives *restrict derivatives, GLOBAL Measurement *restrict ranked, int pairs) {
  SHARED float merits[MOST_PAIRS], view_changes[MOST_PAIRS];  // the merit of a link that passes is its strength
  SHARED int places[MOST_PAIRS], slots[MOST_PAIRS];
  SHARED Motion steps[MOST_PAIRS], proposals[MOST_PAIRS];
  SHARED float twists[MOST_PAIRS][MOST_PAIRS][6];  // from one proposal to another
  SHARED int agrees[MOST_PAIRS][MOST_PAIRS];
  FOR_TEAM(i, pairs) {
    const float strength = fitted[i].inliers > 0.0f ? fitted[i].inliers : FULL_OVERLAP * comparisons[i].overlap;
    merits[i] = requests[i].method == UNUSED ? -2.0f : verdict_on(fitted + i, comparisons[i]) == REJECTED ? -1.0f : strength;
    slots[i] = requests[i].method == UNUSED ? i : requests[i].slot;
    steps[i] = corrected_step(fitted + i, derivatives + i, requests + i);
    proposals[i] = composed(motion_at(requests[i].pose), steps[i]);
  }
  team_sync();
  FOR_TEAM(i, pairs) {  // ties go by slot, so that nothing depends on which place a view was copied to
    int rank = 0;
    for (int j = 0; j < pairs; j++) rank += merits[j] > merits[i] || (merits[j] == merits[i] && slots[j] < slots[i]);
    places[rank] = i;
  }
  team_sync();
  const float depth = comparisons[places[0]].depth;
  FOR_TEAM(i, pairs) view_changes[i] = merits[i] > 0.0f ? separation(steps[i], depth) : 0.0f;
  team_sync();
  FOR_TEAM(task, MOST_PAIRS * MOST_PAIRS) {
    const int i = task / MOST_PAIRS, j = task % MOST_PAIRS;
    if (max(i, j) >= pairs || !(merits[i] > 0.0f && merits[j] > 0.0f)) continue;
    const Motion gap = between(proposals[i], proposals[j]);
    const bool is_near = separation(gap, depth) <= TOLERANCE + DRIFT * (view_changes[i] + view_changes[j]);
    agrees[i][j] = j == i || (is_near && requests[j].submap == requests[i].submap);
    store_twist(twists[i][j], gap);
  }
  FOR_TEAM(task, pairs * EVIDENCE) {
    const int rank = task / EVIDENCE, k = task % EVIDENCE, i = places[rank];
    if (!fitted[i].is_found) continue;
    GLOBAL Measurement *out = ranked + rank;
    out->evidence[k] = derivatives[i].evidence[k];
    if (k < SENSITIVITIES) out->link.sensitivity[k] = element(half_bits(splat(derivatives[i].sensitivity[k])), 0);
    if (k < TRIANGLE(6)) out->link.information[k] = fitted[i].information[k];
    if (k < 12) out->link.motion[k] = fitted[i].motion[k];
  }
  team_sync();

  // From the last lane down, so that on a GPU these are other lanes than those of the last loop.
  FOR_TEAM(task, 8 * MOST_PAIRS) {
    const int row = 8 * MOST_PAIRS - 1 - task, i = places[min(row / 6, pairs - 1)];
    if (row < 6 * pairs && merits[i] > 0.0f) store_covariance_row(ranked[row / 6].covariance + row % 6 * 6, row % 6, fitted + i, view_changes[i], depth);
  }
  FOR_TEAM(rank, pairs) {
    const int i = places[rank];
    GLOBAL Measurement *out = ranked + rank;
    float sum[EQUATION_SUMS(6)] = {0}, mean[6], best_keyframe = 0.0f;
    int agreeing = 0, anchors = 0, strongest = rank;
    ROLLED for (int other = 0; other < pairs && merits[i] > 0.0f && merits[places[other]] > 0.0f; other++) {
      const int j = places[other];
      if (!agrees[i][j]) continue;
      agreeing |= 1 << other, strongest = min(strongest, other);
      if (!requests[j].is_key) continue;
      anchors |= 1 << other, best_keyframe = max(best_keyframe, merits[j]);
      add_proposal(sum, twists[i][j], fitted + j);
    }
    const int best = places[strongest];
    if (best_keyframe < min(ENOUGH_INLIERS, 0.5f * merits[best])) {
      anchors |= 1 << strongest;
      add_proposal(sum, twists[i][best], fitted + best);
    }
    const bool has_mean = gauss_newton_step(sum, 6, mean);
    const Motion fused = composed(steps[i], motion(small_rotation(vec3_at(mean, 1)), vec3_at(mean + 3, 1)));
    GLOBAL const Request *r = requests + i;
    const Candidate candidate = {rank, verdict_on(fitted + i, comparisons[i]), r->slot, r->frame, r->submap, r->is_key,
                                 (int)fitted[i].inliers, agreeing, anchors, max(merits[i], 0.0f), view_changes[i]};
    out->candidate = candidate, out->comparison = comparisons[i];
    out->link.strength = candidate.strength, out->link.depth = comparisons[i].depth, out->link.view = r->frame;
    if (merits[i] > 0.0f) store_pose(out->step, steps[i]), store_pose(out->fused, has_mean ? fused : steps[i]);
  }
}
