"""Which kernel finds the medians, and its launches. All give the same, exact result."""

import numpy as np

from glimt.image.filters.median import radix
from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.primitives.pixels.keys import bytes_of, key_size, keys_for
from glimt.primitives.pixels.padding import padding
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.plan import Scratch

Size = tuple[int, int]

_SMALL = Kernel(
    "image/filters/median/small.c",
    "small_median",
    gpu={},
    cpu={"TILE_W": 4096, "TILE_H": 16, "RUN": 16, "STEPS": 1},
)
_SMALL_SHAPES = {  # on a GPU, by the window's side, or for narrow frames
    "3": {"TEAM_X": 128, "TEAM_Y": 1, "RUN": 16},
    "larger": {"TEAM_X": 64, "TEAM_Y": 1, "RUN": 32},
    "narrow": {"TEAM_X": 16, "TEAM_Y": 4, "RUN": 8},
}
_THREE = Kernel("image/filters/median/three.cpu.c", "median_of_three", gpu={}, cpu={"TILE_H": 32})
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
    if _has_network(size) and source.shape[3] <= 4:
        return [_small(size, border, source, target)]
    traits = source.device.traits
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
    return 0.015 * area + 0.00015 * area**2 if _has_network(size) else 1.5 + 0.03 * area


def _has_network(size: Size) -> bool:
    return bool(size[0] % 2 and size[1] % 2) and size[0] > 1 and max(size) <= 9


def _nearest_level(value: float, levels: np.iinfo) -> float:
    """NaN sorts above every number."""
    return levels.max if np.isnan(value) else round(min(max(value, levels.min), levels.max))


def _small_shape(size: Size, source: Array) -> dict[str, int]:
    if source.device.traits.kind == "cpu":
        return {"STAGES": False}
    pitch, in_turns = source.strides[1], source.dtype.itemsize == 1 and max(size) > 7
    shape = {**_SMALL_SHAPES["narrow" if pitch <= 96 else "3" if max(size) == 3 else "larger"]}
    shape["STEPS"] = shape["RUN"] // 2 if max(size) == 3 else 1
    shape["TILE_W"], shape["TILE_H"] = 4 * shape["TEAM_X"], shape["TEAM_Y"] * shape["RUN"]
    return {**shape, "STAGES": pitch % 4 > 0 or in_turns}


def _can_skip_tile(border: Border, source: Array) -> bool:
    traits = source.device.traits
    is_plain = source.dtype.kind != "f" and border.mode != CONSTANT
    return traits.kind == "cpu" and is_plain and source.strides[1] >= 8 * traits.vector


def _small(size: Size, border: Border, source: Array, target: Array) -> Launch:
    device, (frames, height, width, channels) = source.device, source.shape
    keys = keys_for(source.dtype, border)
    as_bytes = bytes_of(source, target)
    if size == (3, 3) and _can_skip_tile(border, source):
        kernel = _THREE.on(device, **key_size(source.dtype), CHANNELS=channels, FLIP=keys.flip)
        tiles = ceil_div(height, kernel["TILE_H"]), frames
        return kernel(tiles, *as_bytes, width, height, border.mode)
    kernel = _SMALL.on(
        device,
        **key_size(source.dtype),
        **_small_shape(size, source),
        TAPS_Y=size[0],
        TAPS_X=size[1],
        CHANNELS=channels,
        FLIP=keys.flip,
        USES_CVAL=border.mode == CONSTANT,
    )
    across = ceil_div(source.strides[1], kernel["TILE_W"])
    return kernel(
        (across, ceil_div(height, kernel["TILE_H"]), frames),
        *as_bytes,
        *(width, height, border.mode, keys.outside),
    )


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
