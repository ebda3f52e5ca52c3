// Every `step`th value of each row, times `line.gain`, plus `line.bias`, `extra` and its row's `added`.
typedef struct {
  float gain, bias;
} Line;

KERNEL(scale_rows)(GLOBAL const float *restrict src, int width, int step, Line line, GLOBAL const float *restrict added,
                   float extra, GLOBAL float *restrict dst) {
  FOR_X(i, width / step) {
    const float value = src[TILE_X * width + i * step] * line.gain + line.bias + extra;
    dst[TILE_X * (width / step) + i] = ADDS ? value + added[TILE_X] : value;
  }
}
