// Self-calibration: linearizes each link's residuals in its motion and the sensor's terms, and sums their equations.
// A team takes the part TILE_Y of the link TILE_X. The sums of more strands would not fit in one team's memory.
#define VECTORIZED 1
#include "pipelines/tracking/links/derivatives.h"

#define CELL_STEP 3  // derivatives need only a sample of the cells

typedef struct { Vec3 turn, shift; } Velocity;

// A point as one of the two cameras sees it, and the speed at which that camera's motion carries it.
typedef struct {
  Vec3 point, flow;
  Real u, v;
} Sighting;

FUNC Sighting sighting(Camera camera, Vec3 point, Velocity velocity) {
  Vec2 pixel;
  const Truth is_seen = project(camera, point, &pixel);
  const Real u = (2.0f * pixel.x + 1.0f) / camera.width - 1.0f, v = (2.0f * pixel.y + 1.0f) / camera.height - 1.0f;
  const Sighting found = {point, add3(cross3(velocity.turn, point), velocity.shift), only_if(is_seen, u), only_if(is_seen, v)};
  return found;
}

// Adds how far a unit of each term moves the point along a direction.
FUNC void add_shifts(Real *row, Sighting s, Vec3 along, bool is_color) {
  const Real shapes[BENDS] = BEND_SHAPES(s.u, s.v);
  const Real outwards = dot3(along, s.point) * s.point.z, carried = dot3(along, s.flow);
  UNROLLED(k, BENDS) row[k] += outwards * shapes[k];
  row[READOUT] += carried * 0.5f * s.v;
  row[LAG] += is_color ? carried : real(0);
}

// Both sightings are of the point midway between the pair. Were each its own, their noise would
// correlate with the residual's, and bias the terms.
FUNC void add_residual(Real *sum, Motion m, Sighting in_view, Sighting in_frame, Vec3 along, Vec3 gap, Real weight, bool is_color) {
  const Vec3 lever = cross3(in_frame.point, along);
  Real row[UNKNOWNS] = {lever.x, lever.y, lever.z, along.x, along.y, along.z};
  add_shifts(row + 6, in_view, vec_mat(along, m.rotation), is_color);
  add_shifts(row + 6, in_frame, scale3(along, real(-1)), is_color);
  add_equation(sum, UNKNOWNS, row, dot3(along, gap), weight);
}

// From the link to the frame before; at rest if there is none.
FUNC Velocity frame_velocity(GLOBAL const Request *requests, GLOBAL const Fitted *fitted, int count) {
  Velocity velocity = {zero3(), zero3()};
  for (int i = 0; i < count; i++) if (requests[i].is_previous && fitted[i].is_found) {
    const Motion m = motion_at(fitted[i].motion);
    const Mat3 r = m.rotation;
    velocity.turn = scale3(vec3(r.y.z - r.z.y, r.z.x - r.x.z, r.x.y - r.y.x), real(0.5));
    velocity.shift = scale3(m.translation, real(-1));
  }
  return velocity;
}

KERNEL(linearize_links)(GLOBAL const float *restrict sets, GLOBAL const int *restrict counts, GLOBAL const float *restrict views,
                        GLOBAL const Request *restrict requests, GLOBAL const Fitted *restrict fitted, GLOBAL float *restrict parts,
                        Layout layout) {
  SHARED float strands[STRAND_SCRATCH(SUMS)], totals[SUMS];
  GLOBAL const Request *request = requests + TILE_X;
  const bool is_link = fitted[TILE_X].is_found, is_color = TILE_Y == 0;
  const int pitch = layout.capacity, count = is_link && fitted[TILE_X].inliers > 0.0f ? counts[TILE_X] : 0;
  const int cells = is_link && request->method != BY_MATCHES ? layout.columns * layout.rows / CELL_STEP : 0;
  const int first = is_color ? 0 : cells * (TILE_Y - 1) / (PARTS - 1), end = is_color ? count : cells * TILE_Y / (PARTS - 1);
  const Motion m = motion_at(fitted[TILE_X].motion);
  const Grid view = grid_of(views, TILE_X, layout), frame = grid_of(views, TILES_X, layout);
  const Velocity of_frame = frame_velocity(requests, fitted, TILES_X);
  Velocity of_view = {vec3_at(request->velocity, 1), vec3_at(request->velocity + 3, 1)};
  if (request->is_previous) {  // the host knows only the step to that frame, and this is the step from it
    const Real share = squared3(of_view.turn) > 0.0f ? real(0.5) : real(1);
    of_view.turn = add_scaled3(of_view.turn, share, sub3(of_frame.turn, of_view.turn));
    of_view.shift = add_scaled3(of_view.shift, share, sub3(of_frame.shift, of_view.shift));
  }

  FOR_STRANDS(strand) {
    Real sum[SUMS];
    clear_sums(sum, SUMS);
    ROLLED for (int i = first + strand; i < end; i += STRANDS) {
      MatchResidual r;
      CellResidual c;
      if (is_color) {
        if (!match_residual(&r, m, sets + (i64)TILE_X * MATCH_ROWS * pitch + i, pitch, layout.noise)) continue;
      } else {
        if (!cell_residual(&c, m, view, (i + WIDTH_RAMP) * CELL_STEP, end * CELL_STEP, frame, layout.noise, 0.0f)) continue;
        r.point = c.point, r.gap = c.gap, r.along = mat3(c.along, c.along, c.along), r.weight = c.weight * CELL_STEP;
        add_spread(sum + SPREAD, r.point, r.weight);
      }
      const Vec3 middle = add_scaled3(r.point, real(-0.5), r.gap);
      const Sighting in_view = sighting(layout.camera, moved_back(m, middle), of_view), in_frame = sighting(layout.camera, middle, of_frame);
      ROLLED for (int k = 0; k < (is_color ? 3 : 1); k++) add_residual(sum, m, in_view, in_frame, row_of(r.along, k), r.gap, r.weight, is_color);
    }
    store_strand(strands, strand, sum, SUMS);
  }
  add_strands(totals, strands, SUMS);
  FOR_TEAM(s, SUMS) parts[(TILE_X * PARTS + TILE_Y) * SUMS + s] = totals[s];
}
