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

// A table has a Window for each of the result's rows, then for each column. Its weights are `rows` for each of
// `most_down` taps, then `columns` for each of `most_across`. Tables follow one another.
typedef struct {
  int rows, columns, most_down, most_across;
} TableShape;

FUNC i64 weights_down(TableShape shape) { return (i64)shape.rows * shape.most_down; }
FUNC i64 weights_in_table(TableShape shape) { return weights_down(shape) + (i64)shape.columns * shape.most_across; }
