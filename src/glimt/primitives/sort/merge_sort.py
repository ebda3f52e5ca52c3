"""Multiway merge sort by ranking: a stable sort of 64-bit keys whose number only the device knows.

The fan-in is wide, because with tens of thousands of keys the number of launches decides the time:
three sort 65,536 on a GPU.
"""

from typing import NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.plan import Scratch

_SORT_RUNS = Kernel(
    "primitives/sort/sort_runs.c", "sort_runs", gpu={"TEAM_X": 256, "RUN": 256}, cpu={"RUN": 64}
)
_MERGE_RUNS = Kernel(
    "primitives/sort/merge_runs.c",
    "merge_runs",
    gpu={"TEAM_X": 32, "TEAM_Y": 8, "TILE": 32, "FAN": 16},
    cpu={"TILE": 64, "FAN": 4},
)


class Sorting(NamedTuple):
    launches: list[Launch]
    keys: Array
    order: Array  # where each sorted key came from


class Sorter:
    """Room to sort `keys`: one list, or one in each row. The keys must be below 2**64 - 1."""

    def __init__(self, allocate: Scratch, shape: tuple[int, ...]) -> None:
        self._pairs = [(allocate(shape, np.uint64), allocate(shape, np.int32)) for _ in range(2)]
        self.keys = self._pairs[0][0]

    def sorting(self, counts: Array) -> Sorting:
        """Sort the first `counts[i]` keys of each list. `keys` is overwritten."""
        device, capacity, lists = self.keys.device, self.keys.shape[-1], len(counts)
        sizes = capacity, counts.strides[0] // 4
        spare, current = self._pairs
        sort, merge = _SORT_RUNS.on(device), _MERGE_RUNS.on(device)
        run = sort["RUN"]
        launches = [sort((ceil_div(capacity, run), lists), self.keys, counts, *current, *sizes)]
        while run < capacity:
            tiles = ceil_div(capacity, merge["TILE"]), lists
            launches.append(merge(tiles, *current, counts, *spare, run, *sizes))
            current, spare = spare, current
            run *= merge["FAN"]
        return Sorting(launches, *current)
