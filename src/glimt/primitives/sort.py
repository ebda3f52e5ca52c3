"""A stable sort of 64-bit keys whose number only the device knows.

It is a merge sort with a wide fan-in, made for the tens of thousands of keys where the number of
launches decides the time: three sort 65,536 on a GPU.
"""

from typing import NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_SORT_RUNS = Kernel(
    "primitives/sort_runs.c", "sort_runs", gpu={"TEAM_X": 256, "RUN": 256}, cpu={"RUN": 64}
)
_MERGE_RUNS = Kernel(
    "primitives/merge_runs.c",
    "merge_runs",
    gpu={"TEAM_X": 32, "TEAM_Y": 8, "TILE": 32, "FAN": 16},
    cpu={"TILE": 64, "FAN": 4},
)


class Sorting(NamedTuple):
    launches: list[Launch]
    keys: Array
    order: Array  # where each sorted key came from


def sorting(keys: Array, count: Array) -> Sorting:
    """Sort the first `count[0]` keys, all below 2**64 - 1. `keys` is overwritten."""
    device, capacity = keys.device, len(keys)
    current, spare = (
        (buffer, Array.empty(device, (capacity,), np.int32))
        for buffer in (Array.empty(device, (capacity,), np.uint64), keys)
    )
    sort, merge = _SORT_RUNS.on(device), _MERGE_RUNS.on(device)
    run = sort["RUN"]
    launches = [sort((ceil_div(capacity, run),), keys, count, *current)]
    while run < capacity:
        launches.append(merge((ceil_div(capacity, merge["TILE"]),), *current, count, *spare, run))
        current, spare = spare, current
        run *= merge["FAN"]
    return Sorting(launches, *current)
