// What the CPU's kernels for rectangles share. They work on whole rows of `pitch` bytes, at least GROUP packs.
#include "primitives/pixels/border.h"
#include "image/morphology/packs.h"

#define SIZE (BITS / 8)
#define NOTHING (BITS == 32 ? KEY_OF_NOTHING : -1)

// The last group of a row moves back to end with it.
#define FOR_GROUPS(x) for (int next = 0, x; x = min(next, pitch - GROUP * PACK), next < pitch; next += GROUP * PACK)
#define pack_from(bytes) load_ints((const int *)(bytes))
#define put_pack(bytes, pack) store_ints((int *)(bytes), pack)

// Extends a line of keys at both ends.
FUNC void add_borders(u8 *line, int width, int channels, int taps_x, int anchor_x, int mode, int outside) {
  const int before = anchor_x * channels;
  if (mode == CONSTANT) {
    for (int k = -before; k < 0; k++) ((UNIT *)line)[k] = (UNIT)outside;
    for (int k = 0; k < (taps_x - 1) * channels - before; k++) ((UNIT *)line)[width * channels + k] = (UNIT)outside;
    return;
  }
  for (int k = 0; k < (taps_x - 1) * channels; k++) {
    const int place = k < before ? k - before : width * channels + k - before;
    ((UNIT *)line)[place] = ((UNIT *)line)[border_element(place, width, channels, mode)];
  }
}
