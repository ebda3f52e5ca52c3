// Tables of weights for resampling along one axis. A tap is a source pixel with its weight.

// `length` source pixels from `start` become `count` result pixels from `offset`. Both of the first are in 65536ths
// of a pixel, from the first pixel's edge, and both ranges may reach outside their images.
typedef struct {
  i64 start, length;
  int count, offset;
} Stretch;

// The taps of one result pixel. There are none where it shows no part of the source. Along an axis, neither
// `first` nor `first + count` ever falls.
typedef struct {
  int first, count;
} Window;

// A table has a Window for each of the result's rows, then for each column. Its weights are `most_down` for each
// row, then `columns` for each of `most_across` taps. Both are even. Tables follow one another.
typedef struct {
  int rows, columns, most_down, most_across;
} TableShape;

// In a table for bytes, each window down has an even count: a last tap of weight 0, which may lie one row past the
// image, pads it. In those of up to MOST_ROUNDED_TAPS the weights are multiples of WEIGHT_STEP, so that the sum is
// exact in floats as in integers.
#define MOST_ROUNDED_TAPS 64
#define WEIGHT_STEP 0x1p-14f
#define STEP_ROUNDER (0x1.8p23f * WEIGHT_STEP)  // a sum with this is rounded to steps, which its low bits count
#define weight_in_steps(weight) float_bits((weight) + STEP_ROUNDER)

FUNC i64 weights_down(TableShape shape) { return (i64)shape.rows * shape.most_down; }
FUNC i64 weights_in_table(TableShape shape) { return weights_down(shape) + (i64)shape.columns * shape.most_across; }
