"""Exact sums over a rectangle of bytes on the CPU, for box filters and adaptive thresholds."""

import numpy as np

from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_RUNNING_SUMS = Kernel(
    "image/filters/box/running_sums.cpu.c",
    "sum_rectangles",
    gpu={},
    cpu={"LONGEST_ROW": 24576, "WIDEST": 4096},
)
# Up to here the box filter's float32 means of bytes round as exact ones do, so devices agree.
_LARGEST_EXACT_AREA = (1 << 16) - 1


def holds_bytes(source: Array, border: Border) -> bool:
    """Whether all that a window can read is a byte, so that its sums are exact."""
    return source.dtype == np.uint8 and (border.mode != CONSTANT or border.cval in range(256))


def by_running_sums(
    header: str,
    size: tuple[int, int],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
) -> Launch | None:
    """None if the kernel does not suit. `header` turns the sums into the target's bytes."""
    device, (frames, height, width, channels) = source.device, source.shape
    area, length, halo = size[0] * size[1], width * channels, (size[1] - 1) * channels
    if device.traits.kind != "cpu" or not holds_bytes(source, border):
        return None
    shape = _RUNNING_SUMS.shape(device)
    fits = 2 * device.traits.vector <= length <= shape["LONGEST_ROW"] - halo
    if not fits or halo > shape["WIDEST"] or channels > 4 or area > _LARGEST_EXACT_AREA:
        return None
    # A run starts by summing a whole window's rows, so a taller window needs a longer one.
    run = max(64, min(4 * size[0], ceil_div(height, device.traits.processors)))
    is_small = area % 2 == 1 and area < 256 and size[1] <= 15
    kernel = _RUNNING_SUMS.on(device, header, CHANNELS=channels, SMALL=is_small)
    return kernel(
        (ceil_div(height, run), frames),
        *(source, target.part(0, (), np.uint8), width, height, *size, *anchor, run),
        *(border.mode, int(border.cval) if border.mode == CONSTANT else 0, 0),
    )
