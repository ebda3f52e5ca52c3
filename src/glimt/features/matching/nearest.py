"""Brute-force search for the two nearest descriptors. nearest.h gives its results' layout."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_TILE, _MMA_TILE = 64, 256
_PACK = Kernel(
    "features/matching/pack_descriptors.c",
    "pack_descriptors",
    gpu={"TEAM_X": _TILE, "TILE": _TILE},
    cpu={"TILE": _TILE},
)
_NEAREST = Kernel(
    "features/matching/nearest.c",
    "nearest",
    gpu={"TEAM_X": 16, "TEAM_Y": 8, "TILE": _TILE, "ROWS": 8, "COLUMNS": 4},
    cpu={"TILE": _TILE, "ROWS": 4, "COLUMNS": 2},
)
_NEAREST_MMA = Kernel(
    "features/matching/nearest_mma.cu",
    "nearest_mma",
    gpu={"TEAM_X": 128, "TILE": _MMA_TILE, "TURING_SHAPE": 0},
)
_MMA_GROUP = 8
_GPU_TEAMS = {_TILE: 1024, _MMA_TILE: 256}  # for one pair, by the size of their tiles
_GPU_TEAMS_FOR_PAIRS = 4096  # many, so that the GPU idles little while the last ones finish
_CPU_TEAMS_PER_THREAD = 8

Run = Callable[[Launch], None]  # runs a launch, or keeps it to be recorded


class Nearest(NamedTuple):
    row_best: Array  # (pairs, column parts, most rows)
    row_second: Array
    column_best: Array  # (pairs, row parts, most columns)
    a: Array | None  # the descriptors, if `group` > 1: select_matches.c then measures the group
    b: Array | None
    ranges: Array | None  # the table of nearest.h
    tile: int
    group: int


def find_nearest(
    a: Array, b: Array, ranges: NDArray[np.int32] | None = None, run: Run = Launch.run
) -> Nearest:
    """Between all of `a` and `b`, or for each (start in a, count, start in b, count) of `ranges`.

    The descriptors are of one type and length.
    """
    device, length = a.device, a.shape[1]
    if ranges is None:
        pairs, rows, columns = 1, len(a), len(b)
    else:
        pairs, (rows, columns) = len(ranges), ranges[:, 1::2].max(axis=0, initial=1).tolist()
    if suits_tensor_cores(a) and suits_tensor_cores(b):
        kernel, operands = _NEAREST_MMA.on(device), [a, b]
    else:
        kernel = _NEAREST.on(device, IS_FLOAT=a.dtype.kind == "f")
        ranges = None if ranges is None else ranges.copy()
        sets = (None, None) if ranges is None else (ranges[:, :2], ranges[:, 2:])
        operands = [
            *_packed(a, sets[0], run, is_second=False),
            *_packed(b, sets[1], run, is_second=True),
        ]
        length = operands[0].shape[1]
    table = None if ranges is None else send(device, ranges)
    tile = kernel["TILE"]
    across, down = _parts(device, ceil_div(columns, tile), ceil_div(rows, tile), pairs, tile)
    row_best, row_second, column_best = Array.empty_together(
        device,
        ((pairs, across, rows), np.int64),
        ((pairs, across, rows), np.int32),
        ((pairs, down, columns), np.int64),
    )
    found = row_best, row_second, column_best, table
    run(kernel((across, down, pairs), *operands, *found, rows, columns, length, down))
    if kernel.name == _NEAREST_MMA.name:
        return Nearest(row_best, row_second, column_best, a, b, table, tile, _MMA_GROUP)
    return Nearest(row_best, row_second, column_best, None, None, table, tile, 1)


def send(device: Device, table: NDArray[np.int32]) -> Array:
    """A copy on the device, made without waiting for the work queued there."""
    array, values = Array.empty(device, table.shape, np.int32), np.array(table, np.int32, order="C")
    device.upload(array, values, wait=False)
    return array


def suits_tensor_cores(descriptors: Array) -> bool:
    length, address = descriptors.shape[1], descriptors.buffer.address + descriptors.offset
    are_bytes = descriptors.dtype.char == "B" and 0 < length <= 128 and (length | address) % 16 == 0
    return are_bytes and descriptors.device.traits.integer_mma


def _parts(
    device: Device, column_tiles: int, row_tiles: int, pairs: int, tile: int
) -> tuple[int, int]:
    """A pair's teams across and down. Their number is bounded, which keeps memory linear."""
    if device.traits.kind == "gpu":
        teams = _GPU_TEAMS[tile] if pairs == 1 else ceil_div(_GPU_TEAMS_FOR_PAIRS, pairs)
        wanted_down = 32
    else:  # a long row soon finds its two nearest, and skips the rest cheaply
        teams = wanted_down = ceil_div(_CPU_TEAMS_PER_THREAD * device.traits.processors, pairs)
    across = min(column_tiles, ceil_div(teams, min(row_tiles, wanted_down)))
    return across, min(row_tiles, ceil_div(teams, across))


def _packed(
    descriptors: Array, sets: NDArray[np.int32] | None, run: Run, *, is_second: bool
) -> list[Array]:
    """Each distinct (start, count) of `sets` is packed once, and given its new start in place."""
    device, (count, length) = descriptors.device, descriptors.shape
    table, grid = None, (ceil_div(count, _TILE), 1)
    tiles = grid[0]
    if sets is not None:
        keys, which = np.unique(sets[:, 0].astype(np.int64) << 32 | sets[:, 1], return_inverse=True)
        starts, counts = keys >> 32, keys & 0xFFFFFFFF
        sizes = -(-counts // _TILE)
        firsts = np.cumsum(sizes) - sizes
        table = send(device, np.column_stack([starts, counts, firsts]))
        grid, tiles = (int(sizes.max()), len(keys)), int(sizes.sum())
        sets[:, 0] = firsts[which] * _TILE
    is_float = descriptors.dtype.kind == "f"
    word_count = length if is_float else ceil_div(length, device.traits.dot_width)
    packed = Array.empty_together(
        device, ((tiles, word_count, _TILE), np.int32), ((tiles, _TILE), np.int32)
    )
    kernel = _PACK.on(device, VALUE=descriptors.dtype, IS_FLOAT=is_float)
    run(kernel(grid, descriptors, *packed, table, count, length, word_count, is_second))
    return packed
