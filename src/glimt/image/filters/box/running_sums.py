"""Exact sums over a rectangle of bytes, for box filters and adaptive thresholds."""

import numpy as np

from glimt.image.filters import tiles
from glimt.primitives.pixels.border import CONSTANT, WRAP, Border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up

_RUNNING_SUMS = Kernel(
    "image/filters/box/running_sums.cpu.c",
    "sum_rectangles",
    gpu={},
    cpu={"LONGEST_ROW": 24576, "WIDEST": 4096},
)
_MEANS_ON_GPU = Kernel(
    "image/filters/box/running_sums.c",
    "mean_of_bytes",
    gpu={"TEAM_X": 128, "SPAN": 512, "WIDEST_HALO": 200, "RUN": 33, "TALLEST": 256},
)
# A wider tile sums less of its halo again, but needs more team memory than some GPUs have.
_WIDE, _WIDE_TEAM_MEMORY = {"TEAM_X": 256, "SPAN": 1024, "WIDEST_HALO": 320}, 48 << 10
# Up to here the box filter's float32 means of bytes round as exact ones do, so devices agree.
_LARGEST_EXACT_AREA = (1 << 16) - 1
_LARGEST_AREA_ON_GPU = (1 << 15) - 1
_ROWS, _LANES_IN_RUN = 16, 8  # ROWS and PAIRS of running_sums.c
_BUSY_TEAMS = 32  # for each of a GPU's processors; strips are shortened until there are so many
_RUNS_PER_CORE = 32  # more would not balance a CPU's threads any better
_SHORT_RUN = 17  # for narrow frames, where one run in each would use the same banks of team memory


def holds_bytes(source: Array, border: Border) -> bool:
    """Whether all that a window can read is a byte, so that its sums are exact."""
    return source.dtype == np.uint8 and (border.mode != CONSTANT or border.cval in range(256))


def exact_means(
    size: tuple[int, int], anchor: tuple[int, int], border: Border, source: Array, target: Array
) -> Launch | None:
    """From bytes to bytes. None if the device's kernel does not suit."""
    if target.dtype != np.uint8 or not holds_bytes(source, border):
        return None
    if source.device.traits.kind == "gpu":
        return _means_on_gpu(size, anchor, border, source, target)
    return by_running_sums("image/filters/box/mean.h", size, anchor, border, source, target)


def _means_on_gpu(
    size: tuple[int, int], anchor: tuple[int, int], border: Border, source: Array, target: Array
) -> Launch | None:
    device, (frames, height, width, channels) = source.device, source.shape
    shape, area = dict(_MEANS_ON_GPU.shape(device)), size[0] * size[1]
    if width <= 2 * _SHORT_RUN:
        shape["RUN"] = _SHORT_RUN
    elif device.traits.team_memory >= _WIDE_TEAM_MEMORY:
        shape |= _WIDE
    # The same on both sides, so that the tile holds the columns that a mirrored border repeats.
    halo = round_up(max(anchor[1], size[1] - 1 - anchor[1]) * channels, 4)
    is_too_large = size[0] > shape["TALLEST"] or area > _LARGEST_AREA_ON_GPU
    is_too_small = source.size < tiles.LEAST_VALUES or height < 2 or width * channels < 8
    if is_too_large or is_too_small or halo > shape["WIDEST_HALO"] or channels > 4:
        return None
    span, run = shape["SPAN"], shape["RUN"]
    team_runs = shape["TEAM_X"] // (_LANES_IN_RUN * channels)
    most_runs = min(team_runs, (span - halo) // (run * channels))
    widest = min((span - 2 * halo) // channels, most_runs * run) // 4 * 4
    across = ceil_div(width, widest)
    if across > 1 and border.mode == WRAP:  # its border repeats another tile's columns
        return None
    tile_width = round_up(ceil_div(width, across), 4)
    runs = ceil_div(tile_width, run)
    stride = round_up(halo + max(tile_width * channels + halo, runs * run * channels), 4)
    together = 1 if across > 1 else min(span // stride, team_runs // runs)
    batches = ceil_div(frames, together)
    wanted = ceil_div(_BUSY_TEAMS * device.traits.processors, across * batches)
    strip = round_up(ceil_div(height, max(wanted, ceil_div(height, shape["TALLEST"]))), _ROWS)
    kernel = _MEANS_ON_GPU.on(
        device,
        **shape,
        CHANNELS=channels,
        USES_CVAL=border.mode == CONSTANT,
        NEAR_HALVES=_near_halves(area),
    )
    return kernel(
        (across, ceil_div(height, strip), batches),
        *(source, target, width, height, frames, tile_width, strip, together, halo, stride),
        *(*size, *anchor, border.mode, _outside(border), float(np.float32(1) / np.float32(area))),
    )


def _near_halves(area: int) -> bool:
    return area % 2 == 0 or area >= 1 << 15


def _outside(border: Border) -> int:
    return int(border.cval) if border.mode == CONSTANT else 0


def by_running_sums(
    header: str,
    size: tuple[int, int],
    anchor: tuple[int, int],
    border: Border,
    source: Array,
    target: Array,
) -> Launch | None:
    """None if the CPU's kernel does not suit. `header` turns the sums into the target's bytes."""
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
    run = max(run, min(height, frames * height // (_RUNS_PER_CORE * device.traits.processors)))
    is_small = area % 2 == 1 and area < 256 and size[1] <= 15
    kernel = _RUNNING_SUMS.on(
        device, header, CHANNELS=channels, SMALL=is_small, NEAR_HALVES=_near_halves(area)
    )
    return kernel(
        (ceil_div(height, run), frames),
        *(source, target.part(0, (), np.uint8), width, height, *size, *anchor, run),
        *(border.mode, _outside(border), 0),
    )
