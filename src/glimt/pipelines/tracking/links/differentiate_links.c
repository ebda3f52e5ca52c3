// Self-calibration: how each link depends on the terms of sensor.h, and what it says about them.
// It forms the Gauss-Newton equations of the link's motion and the terms together, and writes:
//
//   sensitivity  how the best motion changes with each term, so that the host can correct the link at any later time
//   evidence     the terms' equations with the motion eliminated (their Schur complement)
#include "pipelines/tracking/links/residuals.h"
#include "pipelines/tracking/sensor/sensor.h"

#define CELL_STEP 3  // derivatives need only a sample of the cells

enum { UNKNOWNS = 6 + TERMS, SPREAD = EQUATION_SUMS(UNKNOWNS), SUMS = SPREAD + 4 };

typedef struct { Vec3 turn, shift; } Velocity;

// A point as one of the two cameras sees it, and the speed at which that camera's motion carries it.
typedef struct {
  Vec3 point, flow;
  float u, v;
} Sighting;

FUNC Sighting sighting(Camera camera, Vec3 point, Velocity velocity) {
  Vec2 pixel;
  const bool is_seen = project(camera, point, &pixel);
  const float u = (2.0f * pixel.x + 1.0f) / camera.width - 1.0f, v = (2.0f * pixel.y + 1.0f) / camera.height - 1.0f;
  const Sighting found = {point, add3(cross3(velocity.turn, point), velocity.shift), is_seen ? u : 0.0f, is_seen ? v : 0.0f};
  return found;
}

// Adds how far a unit of each term moves the point along a direction.
FUNC void add_shifts(float *row, Sighting s, Vec3 along, bool is_color) {
  const float shapes[BENDS] = BEND_SHAPES(s.u, s.v);
  const float outwards = dot3(along, s.point) * s.point.z, carried = dot3(along, s.flow);
  UNROLLED(k, BENDS) row[k] += outwards * shapes[k];
  row[READOUT] += carried * 0.5f * s.v;
  row[LAG] += is_color ? carried : 0.0f;
}

// Both sightings are of the point midway between the pair. Were each its own, their noise would
// correlate with the residual's, and bias the terms.
FUNC void add_residual(float *sum, Motion m, Sighting in_view, Sighting in_frame, Vec3 along, Vec3 gap, float weight, bool is_color) {
  const Vec3 lever = cross3(in_frame.point, along);
  float row[UNKNOWNS] = {lever.x, lever.y, lever.z, along.x, along.y, along.z};
  add_shifts(row + 6, in_view, vec_mat(along, m.rotation), is_color);
  add_shifts(row + 6, in_frame, scale3(along, -1.0f), is_color);
  add_equation(sum, UNKNOWNS, row, dot3(along, gap), weight);
}

// From the link to the frame before; at rest if there is none.
FUNC Velocity frame_velocity(GLOBAL const Request *requests, GLOBAL const Fitted *fitted, int count) {
  Velocity velocity = {zero3(), zero3()};
  for (int i = 0; i < count; i++) if (requests[i].is_previous && fitted[i].is_found) {
    const Motion m = motion_at(fitted[i].motion);
    const Mat3 r = m.rotation;
    velocity.turn = scale3(vec3(r.y.z - r.z.y, r.z.x - r.x.z, r.x.y - r.y.x), 0.5f);
    velocity.shift = scale3(m.translation, -1.0f);
  }
  return velocity;
}

// The motion's equations, with one term's column in the place of the gradient.
FUNC void add_column(float *sum, IN_SHARED const float *totals, int term) {
  UNROLLED(i, TRIANGLE(6)) sum[i] += totals[i];
  UNROLLED(a, 6) sum[TRIANGLE(6) + a] += totals[LOWER(6 + term, a)];
}

KERNEL(differentiate_links)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const float *restrict views,
                            GLOBAL const Request *restrict requests, GLOBAL const Fitted *restrict fitted,
                            GLOBAL Derivatives *restrict derivatives, Layout layout) {
  SHARED float strands[STRAND_SCRATCH(SUMS)], totals[2 * SUMS];
  IN_SHARED const float *of_matches = totals, *of_cells = totals + SUMS;
  GLOBAL Derivatives *found = derivatives + TILE_X;
  GLOBAL const Request *request = requests + TILE_X;
  const bool is_link = fitted[TILE_X].is_found;
  const int pitch = layout.capacity, count = is_link && fitted[TILE_X].inliers > 0.0f ? counts[TILE_X] : 0;
  const int cells = is_link && request->method != BY_MATCHES ? layout.columns * layout.rows / CELL_STEP : 0;
  const Motion m = motion_at(fitted[TILE_X].motion);
  const Grid view = grid_of(views, TILE_X, layout), frame = grid_of(views, TILES_X, layout);
  const Velocity of_frame = frame_velocity(requests, fitted, TILES_X);
  Velocity of_view = {vec3_at(request->velocity, 1), vec3_at(request->velocity + 3, 1)};
  if (request->is_previous) {  // the host knows only the step to that frame, and this is the step from it
    const float share = squared3(of_view.turn) > 0.0f ? 0.5f : 1.0f;
    of_view.turn = add_scaled3(of_view.turn, share, sub3(of_frame.turn, of_view.turn));
    of_view.shift = add_scaled3(of_view.shift, share, sub3(of_frame.shift, of_view.shift));
  }

  ROLLED for (int is_color = 1; is_color >= 0; is_color--) {  // the matches, and then the cells
    FOR_STRANDS(strand) {
      float sum[SUMS];
      clear_sums(sum, SUMS);
      ROLLED for (int i = strand; i < (is_color ? count : cells); i += STRANDS) {
        MatchResidual r;
        CellResidual c;
        if (is_color) {
          if (!match_residual(&r, m, sets + (i64)TILE_X * MATCH_ROWS * pitch + i, pitch, layout.noise)) continue;
        } else {
          if (!cell_residual(&c, m, view.cells + i * CELL_STEP * CELL_FIELDS, frame, layout.noise, 0.0f)) continue;
          r.point = c.point, r.gap = c.gap, r.along = mat3(c.along, c.along, c.along), r.weight = c.weight * CELL_STEP;
          add_spread(sum + SPREAD, r.point, r.weight);
        }
        const Vec3 middle = add_scaled3(r.point, -0.5f, r.gap);
        const Sighting in_view = sighting(layout.camera, moved_back(m, middle), of_view), in_frame = sighting(layout.camera, middle, of_frame);
        ROLLED for (int k = 0; k < (is_color ? 3 : 1); k++) add_residual(sum, m, in_view, in_frame, row_of(r.along, k), r.gap, r.weight, is_color);
      }
      store_strand(strands, strand, sum, SUMS);
    }
    add_strands(totals + (1 - is_color) * SUMS, strands, SUMS);
  }

  FOR_TEAM(term, TERMS) {
    // The motion responds as refit_motions.c fitted it: with the cells' weak directions damped.
    float sum[CELL_SUMS], twist[6];
    clear_sums(sum, CELL_SUMS);
    add_column(sum, of_cells, term);
    UNROLLED(s, 4) sum[POINTS + s] = of_cells[SPREAD + s];
    if (count) damp_degenerate_directions(sum);
    add_column(sum, of_matches, term);
    bool is_definite = gauss_newton_step(sum, 6, twist);
    UNROLLED(a, 6) found->sensitivity[a * TERMS + term] = is_definite && fabs(twist[a]) < 6e4f ? twist[a] : 0.0f;  // float16 holds no more

    clear_sums(sum, EQUATIONS);
    add_column(sum, of_cells, term), add_column(sum, of_matches, term);
    is_definite = gauss_newton_step(sum, 6, twist);
    for (int other = 0; other <= TERMS; other++) {  // the gradient is stored as one more row
      float entry = of_cells[SYMMETRIC(6 + term, 6 + other)] + of_matches[SYMMETRIC(6 + term, 6 + other)];
      UNROLLED(a, 6) entry = fma(of_cells[LOWER(6 + other, a)] + of_matches[LOWER(6 + other, a)], twist[a], entry);
      found->evidence[term * (TERMS + 1) + other] = is_definite ? entry : 0.0f;
    }
  }
}
