"""Erosion and dilation by non-flat footprints (Sternberg 1986). This plans the launches."""

import numpy as np
from numpy.typing import NDArray

from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.primitives.pixels.keys import IGNORE
from glimt.primitives.pixels.padding import padding
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant
from glimt.runtime.plan import Scratch

_NOTHING = 0x7FE5A5A5
_HEIGHTS = Kernel(
    "image/morphology/heights.c",
    "morphology_with_heights",
    gpu={"TEAM_X": 32, "TEAM_Y": 8, "ACROSS": 4, "NOTHING": _NOTHING},
    cpu={"ACROSS": 8, "NOTHING": _NOTHING},
)


def heights_launches(
    mask: NDArray[np.bool_],
    heights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    dilates: bool,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    if target.dtype.kind == "b":
        raise TypeError("heights cannot apply to a bool image: convert it to uint8")
    kernel = _HEIGHTS.on(device, OUT=target.dtype)
    across = kernel["TEAM_X"] * kernel["ACROSS"] * device.traits.vector
    mode, cval = border.mode, np.float32(border.cval)
    if mode == IGNORE or (mode == CONSTANT and np.isnan(cval) and target.dtype.kind != "f"):
        mode, cval = CONSTANT, np.int32(_NOTHING).view(np.float32)
    pad, padded = padding(source, scratch, mask.shape, anchor, (1, across), mode, cval)
    _, rows, pitch = padded.shape
    offsets = constant(device, np.argwhere(mask) @ np.array([pitch, channels], np.int64))
    signed_heights = constant(device, heights[mask] if dilates else -heights[mask])
    tiles = ceil_div(width * channels, across), ceil_div(height, kernel["TEAM_Y"]), frames
    sizes = len(signed_heights), width * channels, height, pitch, rows
    return [
        pad,
        kernel(tiles, padded, target, offsets, signed_heights, *sizes, -1 if dilates else 0),
    ]
