"""Which kernel finds the medians, and its launches. All give the same, exact result."""

import numpy as np

from glimt.image.filters.median import networks, radix
from glimt.primitives.pixels.border import Border
from glimt.primitives.pixels.padding import padding
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.plan import Scratch

Size = tuple[int, int]

_BY_COLUMNS = Kernel(
    "image/filters/median/columns.cpu.c",
    "median_by_columns",
    gpu={},
    cpu={"TILE_W": 512, "MOST_TAPS": 255},
)
_SLIDING = Kernel("image/filters/median/sliding.c", "sliding_median", gpu={"TEAM_X": 32})
_BY_BISECTION = Kernel(
    "image/filters/median/bisection.c",
    "median_by_bisection",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "RUN": 4},
    cpu={"RUN": 4},
)
# Over this many pixels in a window, times the vector's length, histograms beat bit planes.
_MOST_BYTES_BY_RADIX = {"gpu": 600, "cpu": 22}


def median_launches(
    size: Size, border: Border, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    if source.dtype.kind == "b":
        border = Border(border.mode, float(border.cval != 0))
        source, target = (array.part(0, array.shape, np.uint8) for array in (source, target))
    elif source.dtype.kind != "f":
        border = Border(border.mode, _nearest_level(border.cval, np.iinfo(source.dtype)))
    traits = source.device.traits
    if networks.has_network(size, traits.kind, source.dtype.itemsize) and source.shape[3] <= 4:
        return [networks.launch(size, border, source, target)]
    suits_bytes = size[0] * size[1] <= _MOST_BYTES_BY_RADIX[traits.kind] * traits.vector
    if source.dtype != np.uint8 or suits_bytes:
        select = radix.selection(size, source)
        if select is not None:
            return radix.launches(select, size, border, source, target, scratch)
    if source.dtype != np.uint8:
        return _by_bisection(size, border, source, target, scratch)
    if max(size) <= _BY_COLUMNS.shape(source.device).get("MOST_TAPS", 0):
        return [_by_columns(size, border, source, target)]
    return _sliding(size, border, source, target, scratch)


def cost_of(size: Size) -> float:
    """`Operation.cost`, for bytes: wider pixels add as much to a GPU's copies."""
    area = size[0] * size[1]
    if networks.has_network(size, "cpu", 1):
        return 0.011 * area + 0.00009 * area**2
    return 1.5 + 0.03 * area


def _nearest_level(value: float, levels: np.iinfo) -> float:
    """NaN sorts above every number."""
    return levels.max if np.isnan(value) else round(min(max(value, levels.min), levels.max))


def _rows_in_a_run(size: Size) -> int:
    """A run starts by counting a whole window's rows, so a taller window needs a longer one."""
    return max(64, 2 * size[0])


def _by_columns(size: Size, border: Border, source: Array, target: Array) -> Launch:
    (frames, height, width, channels), run = source.shape, _rows_in_a_run(size)
    kernel = _BY_COLUMNS.on(source.device)
    tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, run), frames * channels
    sizes = *size, width, height, channels
    return kernel(tiles, source, target, *sizes, border.mode, int(border.cval), run)


def _padded(
    size: Size, border: Border, source: Array, scratch: Scratch, block: Size
) -> tuple[Launch, Array, tuple[int, ...]]:
    """The launch, its result, and the sizes that both kernels for padded images take."""
    _, height, width, channels = source.shape
    anchor = size[0] // 2, size[1] // 2
    pad, padded = padding(
        source, scratch, size, anchor, block, border.mode, np.float32(border.cval)
    )
    return pad, padded, (*size, width * channels, height, channels, *padded.shape[:0:-1])


def _sliding(
    size: Size, border: Border, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    (frames, height, width, channels), run = source.shape, _rows_in_a_run(size)
    kernel = _SLIDING.on(source.device, PER_WORD=2 if size[0] * size[1] < 1 << 16 else 1)
    pad, padded, sizes = _padded(size, border, source, scratch, (1, 1))
    tiles = ceil_div(width * channels, kernel["TEAM_X"]), ceil_div(height, run), frames
    return [pad, kernel(tiles, padded, target, *sizes, run)]


def _by_bisection(
    size: Size, border: Border, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    kernel = _BY_BISECTION.on(device, OUT=target.dtype)
    pad, padded, sizes = _padded(
        size, border, source, scratch, (kernel["RUN"], device.traits.vector)
    )
    across = ceil_div(width * channels, kernel["TEAM_X"] * device.traits.vector)
    down = ceil_div(height, kernel["TEAM_Y"] * kernel["RUN"])
    return [pad, kernel((across, down, frames), padded, target, *sizes)]
