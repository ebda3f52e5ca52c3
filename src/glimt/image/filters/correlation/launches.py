"""Correlation with 2-D weights: planning the launches."""

import numpy as np
from numpy.typing import NDArray

from glimt.image.filters import tiles
from glimt.image.filters.sliding import chunked, sums_on_cpu
from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.primitives.pixels.padding import padding
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant, round_up, table
from glimt.runtime.plan import Scratch

_STRIPS = Kernel("image/filters/correlation/strips.c", "correlate_strips", gpu={"TEAM_X": 128})
_SMALL = Kernel(
    "image/filters/correlation/small.c",
    "correlate",
    gpu={"TEAM_X": 64, "TEAM_Y": 2, "SPAN": 256, "TILE_H": 16, "RUN": 8},
)
# Staging is much of the work of few weights, and a taller tile stages fewer rows twice.
_TALL = {"TEAM_X": 32, "TEAM_Y": 4, "SPAN": 128, "TILE_W": 120, "TILE_H": 32}
_SMALL_ON_CPU = Kernel(
    "image/filters/correlation/small.cpu.c",
    "correlate_on_cpu",
    gpu={},
    cpu={"SPAN": 528, "TILE_H": 16},
)
_LARGE = Kernel(
    "image/filters/correlation/large.c",
    "correlate_large",
    gpu={"TEAM_X": 64, "TEAM_Y": 2, "RUN": 32, "CHUNK": 16, "TALLEST": 32, "HALO": 16},
)
_SHORT = {"TALLEST": 16, "HALO": 32}  # the same memory then stages more columns of weights at once
_PADDED = Kernel("image/filters/correlation/large.cpu.c", "correlate_padded", gpu={})
_GROUP = 16  # bytes that a lane of strips.c makes in each row
_LONGEST_IN_STRIPS = 7  # more rows of sums would not fit in registers
_SHORTEST_STRIP, _TALLEST_STRIP = 6, 32  # a shorter one would spend most of its time on its halo
_BUSY_LANES = 1024  # for each of a GPU's processors; strips are shortened until there are so many
_MOST_LANES = 1 << 30  # in one row of a launch's teams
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
    is_gpu, channels = source.device.traits.kind == "gpu", source.shape[3]
    # Large weights are summed in another order, so this choice must not depend on the device.
    if weights.size <= _MOST_UNROLLED and max(weights.shape) <= _LONGEST_UNROLLED and channels <= 4:
        if is_gpu and _suits_strips(weights, anchor, source, target):
            return [_in_strips(weights, anchor, border, source, target)]
        return [_in_tiles(weights, anchor, border, source, target)]
    if is_gpu:
        return [_in_blocks(weights, anchor, border, source, target)]
    return _padded(weights, anchor, border, source, target, scratch)


def _in_tiles(
    weights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
) -> Launch:
    device, (frames, height, width, channels) = source.device, source.shape
    taps_y, taps_x = weights.shape
    halo = (taps_x - 1) * channels
    if device.traits.kind == "gpu":
        small, step = _SMALL, 8
        # Past about a thousand fma, NVRTC stops unrolling and the sums fall out of registers.
        shape = {"RUN": small.shape(device)["RUN"] if weights.size <= 25 else 4}
        if narrow := tiles.narrower(small.shape(device)["SPAN"] - halo, source, width * channels):
            shape |= {"TILE_W": narrow, "SPAN": narrow + round_up(halo, 4), "TEAM_X": narrow // 4}
            if narrow == 32:  # or the team would not fill a warp
                shape |= {"TILE_H": 32, "TEAM_Y": 32 // shape["RUN"]}
        elif halo <= 4 and weights.size <= 25 and target.dtype.itemsize < 4:
            shape |= _TALL
    else:
        small, step = _SMALL_ON_CPU, 2 * device.traits.vector
        shape = {"RUN": sums_on_cpu(device) // 2}
    kernel = small.on(
        device,
        **{"TILE_W": (small.shape(device)["SPAN"] - halo) // step * step, **shape},
        IN=source.dtype,
        OUT=target.dtype,
        CHANNELS=channels,
        TAPS_Y=taps_y,
        TAPS_X=taps_x,
        USES_CVAL=border.mode == CONSTANT,
    )
    teams = ceil_div(width * channels, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"]), frames
    return kernel(teams, source, target, table(weights), width, height, *anchor[::-1], *border)


def _padded(
    weights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    kernel = _PADDED.on(device, OUT=target.dtype, RUN=sums_on_cpu(device), TILE_W=256)
    block = kernel["RUN"], device.traits.vector
    pad, padded = padding(
        source, scratch, weights.shape, anchor, block, border.mode, np.float32(border.cval)
    )
    length = width * channels
    teams = ceil_div(length, kernel["TILE_W"]), ceil_div(height, kernel["RUN"]), frames
    sizes = *weights.shape[::-1], length, height, channels, padded.shape[2], padded.shape[1]
    return [pad, kernel(teams, padded, target, constant(device, weights.T), *sizes)]


def _suits_strips(
    weights: NDArray[np.float32], anchor: tuple[int, int], source: Array, target: Array
) -> bool:
    """Wider pixels are bound by memory, and gain nothing."""
    frames, height, width, channels = source.shape
    groups, rest = divmod(width * channels, _GROUP)
    busy = _BUSY_LANES * source.device.traits.processors
    return (
        source.dtype == target.dtype == np.uint8
        and rest == 0
        and frames * height * groups >= _SHORTEST_STRIP * busy
        and max(weights.shape) <= _LONGEST_IN_STRIPS
        and anchor[1] == weights.shape[1] // 2
    )


def _in_strips(
    weights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
) -> Launch:
    device, (frames, height, width, channels) = source.device, source.shape
    kernel = _STRIPS.on(
        device,
        ACROSS=_GROUP,
        OUT=target.dtype,
        CHANNELS=channels,
        TAPS_Y=weights.shape[0],
        TAPS_X=weights.shape[1],
        USES_CVAL=border.mode == CONSTANT,
    )
    lanes_across = width * channels // _GROUP
    tallest = frames * height * lanes_across // max(_BUSY_LANES * device.traits.processors, 1)
    strips = ceil_div(height, min(tallest, _TALLEST_STRIP))
    together = min(frames, max(_MOST_LANES // (lanes_across * strips), 1))
    return kernel(
        (ceil_div(lanes_across * strips * together, kernel["TEAM_X"]), ceil_div(frames, together)),
        *(source, target, table(weights), width, height, together, frames),
        *(ceil_div(height, strips), anchor[0], *border),
    )


def _in_blocks(
    weights: NDArray[np.float32],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
) -> Launch:
    frames, height, width, channels = source.shape
    shape = _SHORT if len(weights) <= _SHORT["TALLEST"] else {}
    kernel = _LARGE.on(
        source.device, **shape, IN=source.dtype, OUT=target.dtype, USES_CVAL=border.mode == CONSTANT
    )
    columns, pitch = chunked(kernel, weights.T), round_up(len(weights), kernel["CHUNK"])
    tile_h = kernel["TEAM_Y"] * kernel["RUN"]
    return kernel(
        (ceil_div(width * channels, kernel["TEAM_X"]), ceil_div(height, tile_h), frames),
        *(source, target, columns, *weights.shape[::-1], pitch, width, height, channels),
        *(*anchor[::-1], *border),
    )
