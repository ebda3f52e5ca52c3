"""Large box filters, at a cost that hardly depends on their size. This plans the launches.

The windows are sums of block suffixes and prefixes, as van Herk (1992) forms minima. Unlike a
running sum or an integral image, that never subtracts.
"""

import numpy as np

from glimt.primitives.pixels.border import Border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.plan import Scratch

_RUN = 16  # it sets the order of the sums, so it is the same on every device
_TOTALS = Kernel(
    "image/filters/box_totals.c",
    "box_totals",
    gpu={"TEAM_X": 256, "TILE_W": 256},
    cpu={"TILE_W": 4096},
)
_COLUMNS = Kernel(
    "image/filters/box.c",
    "box_columns",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64, "RUNS": 4},
    cpu={"TILE_W": 128, "RUNS": 4},
)


def box_launches(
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
    length = width * channels
    rows, pitch = ceil_div(height, _RUN) + size // _RUN, round_up(length, 32)
    totals = scratch((frames, rows, pitch), np.float32)
    add_up = _TOTALS.on(device, IN=source.dtype, RUN=_RUN)
    slide = _COLUMNS.on(device, IN=source.dtype, OUT=target.dtype, RUN=_RUN, DIVIDES=divisor > 1)
    return [
        add_up(
            (ceil_div(length, add_up["TILE_W"]), rows if size >= 2 * _RUN else 0, frames),
            *(source, totals, length, height, pitch, rows, anchor, *border),
        ),
        slide(
            (ceil_div(length, slide["TILE_W"]), ceil_div(height, slide["RUNS"] * _RUN), frames),
            *(source, totals, target, width, height, channels, pitch, rows),
            *(size, anchor, *border, divisor),
        ),
    ]
