// A link: the motion from a stored view to the new frame, and the evidence for it. records.py reads these.
#define TERMS 7  // of the sensor's model, in sensor.h
#define SENSITIVITIES 42  // 6 for each term
#define EVIDENCE 56  // a row for each term, with the gradient as its last column

// Two paths to one pose may differ by a tolerance in radians, plus this share of their lengths.
#define TOLERANCE 0.02f
#define DRIFT 0.12f
// Matches share errors that their number does not reduce: calibration, a rolling shutter, depth taken a moment
// after colour. So a link is uncertain by at least so many radians, and by this share of its length.
#define LEAST_ERROR 3e-4f
#define ERROR_PER_RADIAN 0.01f

enum { UNUSED, BY_MATCHES, WITH_ICP, BY_SHAPE };  // how a link is measured
// What a link is good for: following a camera from frame to frame while things move in its view, or also recognising a place.
enum { REJECTED, FOR_TRACKING, FOR_LOOPS };

// What the host says of each stored view.
typedef struct {
  int method, slot, frame, submap, is_key;
  int features;       // 0 to pass over its matches
  int is_previous;    // it is the frame just before the new one
  float pose[16];     // T_submap_view
  float guess[12];    // 3 rows of T_frame_view, from which to follow it by shape
  float velocity[6];  // its camera's twist in a frame's time
  float terms[TERMS];
} Request;

// From refit_motions.c or follow_shapes.c. Unless it is found, only `inliers` is defined.
typedef struct {
  float motion[12], information[21];  // 3 rows of T_frame_view, and the lower triangle of its twist's inverse covariance
  float inliers;                      // 0 if by shape
  int is_found;
} Fitted;

typedef struct { float overlap, conflict, correlation, contrast, depth, line_distance; } Comparison;  // check_links.c explains these
typedef struct { float sensitivity[SENSITIVITIES], evidence[EVIDENCE]; } Derivatives;                // and differentiate_links.c these

// What the map keeps. All of it is for a sensor whose terms are 0.
typedef struct {
  float motion[12], information[21];
  float strength;                  // its inliers, or what its overlap is worth in inliers; 0 for no link
  float depth;                     // the scene's
  int frame, view;                 // their numbers; the host fills in the frame's
  u16 sensitivity[SENSITIVITIES];  // float16: the twist that follows the motion, for a unit of each term
} Link;

// What the host decides by. rank_links.c explains these two.
typedef struct {
  int rank, verdict, slot, frame, submap, is_key, inliers, agreeing, anchors;
  float strength, view_change;
} Candidate;

typedef struct {
  Candidate candidate;
  Comparison comparison;
  Link link;
  float evidence[EVIDENCE];
  float step[16], fused[16], covariance[36];  // only unless it is rejected; `step` is its own T_view_frame
} Measurement;
