"""Correlation with 2-D weights: planning the launches."""

import numpy as np
from numpy.typing import NDArray

from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.primitives.pixels.padding import padding
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant, table
from glimt.runtime.plan import Scratch

_CORRELATE = Kernel(
    "image/filters/correlation.c",
    "correlate",
    gpu={"TEAM_X": 64, "TEAM_Y": 2, "SPAN": 256, "TILE_H": 16, "RUN": 8},
    cpu={"SPAN": 512, "TILE_H": 12, "RUN": 1},
)
_CORRELATE_LARGE = Kernel(
    "image/filters/correlation_large.c",
    "correlate_large",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "ACROSS": 2, "RUN": 8},
    cpu={"ACROSS": 2, "RUN": 4},
)
_LONGEST_UNROLLED = 15
_MOST_UNROLLED = 121


def correlation_launches(
    weights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    taps_y, taps_x = weights.shape
    # The two kernels sum in different orders, so the choice must not depend on the device.
    if weights.size > _MOST_UNROLLED or max(taps_y, taps_x) > _LONGEST_UNROLLED or channels > 4:
        return _large(weights, anchor, border, source, target, scratch)
    shape = _CORRELATE.shape(device)
    step = max(8, 4 * device.traits.vector)
    kernel = _CORRELATE.on(
        device,
        # Past about a thousand fma, NVRTC stops unrolling and the sums fall out of registers.
        RUN=shape["RUN"] if weights.size <= 25 else min(shape["RUN"], 4),
        TILE_W=(shape["SPAN"] - (taps_x - 1) * channels) // step * step,
        IN=source.dtype,
        OUT=target.dtype,
        CHANNELS=channels,
        TAPS_Y=taps_y,
        TAPS_X=taps_x,
        USES_CVAL=border.mode == CONSTANT,
    )
    tiles = ceil_div(width * channels, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"]), frames
    return [kernel(tiles, source, target, table(weights), width, height, *anchor[::-1], *border)]


def _large(
    weights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    kernel = _CORRELATE_LARGE.on(device, OUT=target.dtype)
    block = kernel["RUN"], kernel["TEAM_X"] * kernel["ACROSS"] * device.traits.vector
    pad, padded = padding(
        source, scratch, weights.shape, anchor, block, border.mode, np.float32(border.cval)
    )
    length = width * channels
    tiles = ceil_div(length, block[1]), ceil_div(height, kernel["TEAM_Y"] * block[0]), frames
    sizes = *weights.shape[::-1], length, height, channels, padded.shape[2], padded.shape[1]
    return [pad, kernel(tiles, padded, target, constant(device, weights.T), *sizes)]
