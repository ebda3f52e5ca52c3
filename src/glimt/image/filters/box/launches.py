"""Large box filters, at a cost that hardly depends on their size. This plans the launches.

The windows are sums of block suffixes and prefixes, as van Herk (1992) forms minima. Unlike a
running sum or an integral image, that never subtracts.
"""

import math

import numpy as np

from glimt.image.filters.box.running_sums import exact_means, holds_bytes
from glimt.image.filters.separable import Weights, image_launches
from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.plan import Scratch

# It sets the order of the sums, so it is the same on every device. It divides ROW_PERIOD.
_RUN = 16
_BOX = Kernel(
    "image/filters/box/box.c",
    "box",
    gpu={"TEAM_X": 128, "SPAN": 416, "TALLEST_UNAIDED": 96},
    cpu={"SPAN": 3072, "TALLEST_UNAIDED": 31},
)
_TOTALS = Kernel(
    "image/filters/box/totals.c",
    "box_totals",
    gpu={"TEAM_X": 256, "TILE_W": 256},
    cpu={"TILE_W": 4096},
)
_COLUMNS = Kernel(
    "image/filters/box/columns.c",
    "box_columns",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64, "RUNS": 4},
    cpu={"TILE_W": 128, "RUNS": 4},
)
# Most of a GPU's team would have no column in a narrow frame.
_NARROW = {"TEAM_X": 64, "SPAN": 128}, {"TEAM_X": 128, "SPAN": 256}
# A wider tile sums less of its halo again, but needs more team memory than some GPUs have.
_WIDE, _WIDE_TEAM_MEMORY = {"TEAM_X": 224, "SPAN": 640}, 48 << 10
_UNDER_NARROW_HALO, _NARROW_HALO = {"TEAM_X": 160, "SPAN": 320}, 31  # more teams then run at once
_LEAST_USEFUL = 0.25  # the share of a tile's columns that must be results, for one pass to pay
SHORTEST_SUMMED_SIDE = 19  # of a small box of bytes that is summed, then divided, on every device


def small_box_launches(
    weights: Weights, border: Border, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    """For the weights of a small box, which has at most 33 a side.

    A mean of an odd number of bytes is at least 1 / (2 * 33 * 33) = 4.6e-4 from any half, and the
    two chains of fma err by under 3.8e-4. So exact sums round to the same bytes.

    Other pixels always take the weights: their sums could overflow, and would round differently
    from one place in a run to the next.
    """
    size = len(weights.down), len(weights.across)
    if min(size) >= SHORTEST_SUMMED_SIDE and holds_bytes(source, border):
        return box_launches(size, weights.anchor, border, source, target, scratch)
    if math.prod(size) % 2 and target.dtype == np.uint8 and holds_bytes(source, border):
        if exact := exact_means(size, weights.anchor, border, source, target):
            return [exact]
        if min(size) > _RUN:
            return box_launches(size, weights.anchor, border, source, target, scratch)
    return image_launches(weights, border, source, target, scratch)


def box_launches(
    size: tuple[int, int],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    if exact := exact_means(size, anchor, border, source, target):
        return [exact]
    is_gpu, shape = device.traits.kind == "gpu", dict(_BOX.shape(device))
    if is_gpu and (size[1] - 1) * channels <= _NARROW_HALO:
        shape |= _UNDER_NARROW_HALO
    elif is_gpu and device.traits.team_memory >= _WIDE_TEAM_MEMORY:
        shape |= _WIDE
    most_runs = (shape["SPAN"] // channels - (size[1] - 1)) // _RUN
    if channels > 4 or most_runs * _RUN * channels < _LEAST_USEFUL * shape["SPAN"]:
        return _two_passes(size, anchor, border, source, target, scratch)
    if is_gpu:
        span = (round_up(width, _RUN) + size[1] - 1) * channels
        shape |= next((each for each in _NARROW if span <= each["SPAN"]), {})
    across = ceil_div(width, most_runs * _RUN)
    is_aided = size[0] > shape["TALLEST_UNAIDED"]
    kernel = _BOX.on(
        device,
        IN=source.dtype,
        OUT=target.dtype,
        CHANNELS=channels,
        RUN=_RUN,
        AIDED=is_aided,
        USES_CVAL=border.mode == CONSTANT,
        **shape,
    )
    launches, totals, totals_shape = [], None, (0, 0)
    if is_aided:
        add_up, totals = _run_totals(source, scratch, size, anchor, border)
        launches, totals_shape = [add_up], (totals.shape[2], totals.shape[1])
    return [
        *launches,
        kernel(
            (across, ceil_div(height, _RUN), frames),
            *(source, totals, target, width, height, *totals_shape, ceil_div(width, across * _RUN)),
            *(*size[::-1], *anchor[::-1], *border, *_with_reciprocal(size[0] * size[1])),
        ),
    ]


def _with_reciprocal(divisor: int) -> tuple[float, float]:
    return float(np.float32(divisor)), float(np.float32(1) / np.float32(divisor))


def _run_totals(
    source: Array, scratch: Scratch, size: tuple[int, int], anchor: tuple[int, int], border: Border
) -> tuple[Launch, Array]:
    device, (frames, height, width, channels) = source.device, source.shape
    length = (round_up(width, _RUN) + size[1] - 1) * channels + device.traits.vector - 1
    rows, pitch = ceil_div(height, _RUN) + size[0] // _RUN, round_up(length, 32)
    totals = scratch((frames, rows, pitch), np.float32)
    kernel = _TOTALS.on(device, IN=source.dtype, RUN=_RUN, USES_CVAL=border.mode == CONSTANT)
    tiles = ceil_div(pitch, kernel["TILE_W"]), rows if size[0] >= 2 * _RUN else 0, frames
    sizes = width, height, channels, pitch, rows, *anchor[::-1]
    return kernel(tiles, source, totals, *sizes, *border), totals


def _two_passes(
    size: tuple[int, int],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    frames, height, width, channels = source.shape
    transposed = scratch((frames, width, height, channels), np.float32)
    outside = Border(border.mode, float(np.float32(border.cval) * np.float32(size[0])))
    return [
        *_sum_columns(source, transposed, scratch, size[0], anchor[0], border, 1),
        *_sum_columns(transposed, target, scratch, size[1], anchor[1], outside, size[0] * size[1]),
    ]


def _sum_columns(
    source: Array,
    target: Array,
    scratch: Scratch,
    size: int,
    anchor: int,
    border: Border,
    divisor: int,
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    add_up, totals = _run_totals(source, scratch, (size, 1), (anchor, 0), border)
    _, rows, pitch = totals.shape
    slide = _COLUMNS.on(device, IN=source.dtype, OUT=target.dtype, RUN=_RUN, DIVIDES=divisor > 1)
    across = ceil_div(width * channels, slide["TILE_W"])
    return [
        add_up,
        slide(
            (across, ceil_div(height, slide["RUNS"] * _RUN), frames),
            *(source, totals, target, width, height, channels, pitch, rows),
            *(size, anchor, *border, *_with_reciprocal(divisor)),
        ),
    ]
