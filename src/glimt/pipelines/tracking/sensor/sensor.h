// The errors that a sensor makes in every frame alike. self_calibration.py estimates their terms.
//
//   BENDS terms   A reading z at (u, v), which run from -1 to 1 across the image, should be z + z^2 * their sum,
//                 each times its shape. Triangulating sensors err so: by a field in inverse depth.
//   READOUT       A rolling shutter: the time from the top row to the bottom one, in frames.
//   LAG           How long after the depth the colour is taken, in frames.
enum { BENDS = 5, READOUT = BENDS, LAG };

// Each shape averages 0 over the image, since the frames cannot tell the depth's scale.
#define BEND_SHAPES(u, v) {u, v, u * u - 1.0f / 3, v * v - 1.0f / 3, u * v}
