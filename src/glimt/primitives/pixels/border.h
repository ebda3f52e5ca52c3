// Where an index outside 0..length-1 reads from. The modes are SciPy's, numbered as in border.py.
enum { NEAREST, REFLECT, MIRROR, WRAP, CONSTANT };

// Folds as often as needed. Gives -1 for a CONSTANT border.
FUNC int border_index(int index, int length, int mode) {
  if (index >= 0 && index < length) return index;
  if (mode == CONSTANT) return -1;
  if (mode == NEAREST || length == 1) return index < 0 ? 0 : length - 1;
  const int period = mode == WRAP ? length : mode == REFLECT ? 2 * length : 2 * length - 2;
  int phase = index < 0 ? index + period : index;
  if (phase < 0 || phase >= period) phase = (phase % period + period) % period;  // rare, and slow
  return phase < length ? phase : period - phase - (mode == REFLECT);
}

// The same for element `index` of a row of `width` pixels with interleaved channels.
FUNC int border_element(int index, int width, int channels, int mode) {
  if (index >= 0 && index < width * channels) return index;
  const int channel = (index % channels + channels) % channels;
  const int pixel = border_index((index - channel) / channels, width, mode);
  return pixel < 0 ? -1 : pixel * channels + channel;
}
