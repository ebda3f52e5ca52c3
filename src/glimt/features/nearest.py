"""The search for nearest descriptors. nearest.h says what it leaves behind."""

from typing import NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div

_TILE = 64
_PACK = Kernel(
    "features/pack_descriptors.c",
    "pack_descriptors",
    gpu={"TEAM_X": _TILE, "TILE": _TILE},
    cpu={"TILE": _TILE},
)
_NEAREST = Kernel(
    "features/nearest.c",
    "nearest",
    gpu={"TEAM_X": 16, "TEAM_Y": 8, "TILE": _TILE, "ROWS": 8, "COLUMNS": 4},
    cpu={"TILE": _TILE, "ROWS": 4, "COLUMNS": 2},
)
_NEAREST_MMA = Kernel(
    "features/nearest_mma.cu", "nearest_mma", gpu={"TEAM_X": 128, "TILE": 256, "TURING_SHAPE": 0}
)
_GPU_TEAMS = 1024
_CPU_TEAMS_PER_THREAD = 8


class Nearest(NamedTuple):
    row_best: Array  # (column parts, rows)
    row_second: Array
    column_best: Array  # (row parts, columns)


def find_nearest(a: Array, b: Array) -> Nearest:
    """For two non-empty sets of descriptors of one type and length."""
    device = a.device
    (rows, length), columns = a.shape, len(b)
    on_tensor_cores = (
        device.traits.integer_mma and _suits_tensor_cores(a) and _suits_tensor_cores(b)
    )
    if on_tensor_cores:
        kernel = _NEAREST_MMA.on(device)
    else:
        kernel = _NEAREST.on(device, IS_FLOAT=a.dtype.kind == "f")
    across, down = _parts(device, ceil_div(columns, kernel["TILE"]), ceil_div(rows, kernel["TILE"]))
    found = Nearest(
        *Array.empty_together(
            device,
            ((across, rows), np.int64),
            ((across, rows), np.int32),
            ((down, columns), np.int64),
        )
    )
    if on_tensor_cores:
        kernel((across, down), a, b, *found, rows, columns, length, down).run()
    else:
        first, second = _packed(a, is_second=False), _packed(b, is_second=True)
        word_count = first[0].shape[1]
        kernel((across, down), *first, *second, *found, rows, columns, word_count, down).run()
    return found


def _suits_tensor_cores(descriptors: Array) -> bool:
    length, address = descriptors.shape[1], descriptors.buffer.address + descriptors.offset
    return descriptors.dtype.kind == "u" and length <= 128 and (length | address) % 16 == 0


def _parts(device: Device, column_tiles: int, row_tiles: int) -> tuple[int, int]:
    """Teams across and down. Their number is bounded, which keeps memory linear."""
    if device.traits.kind == "gpu":
        teams, wanted_down = _GPU_TEAMS, 32
    else:  # a long row soon finds its two nearest, and skips the rest cheaply
        teams = wanted_down = _CPU_TEAMS_PER_THREAD * device.traits.processors
    across = min(column_tiles, ceil_div(teams, min(row_tiles, wanted_down)))
    return across, min(row_tiles, ceil_div(teams, across))


def _packed(descriptors: Array, *, is_second: bool) -> list[Array]:
    device, (count, length) = descriptors.device, descriptors.shape
    is_float = descriptors.dtype.kind == "f"
    tiles = ceil_div(count, _TILE)
    word_count = length if is_float else ceil_div(length, device.traits.dot_width)
    packed = Array.empty_together(
        device, ((tiles, word_count, _TILE), np.int32), ((tiles, _TILE), np.int32)
    )
    kernel = _PACK.on(device, VALUE=descriptors.dtype, IS_FLOAT=is_float)
    kernel((tiles,), descriptors, *packed, count, length, word_count, is_second).run()
    return packed
