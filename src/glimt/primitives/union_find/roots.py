"""The start and the end of a union-find. Between them a kernel calls union_find.h's `unite`."""

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div

_ROOTS = Kernel(
    "primitives/union_find/find_roots.c",
    "find_roots",
    gpu={"TEAM_X": 256, "TILE": 256},
    cpu={"TILE": 65536},
)


def singletons(device: Device, count: int) -> Array:
    return Array.from_host(device, np.arange(count, dtype=np.int32))


def roots_of(parents: Array) -> Array:
    """The least member of each node's set."""
    kernel, count = _ROOTS.on(parents.device), len(parents)
    roots = Array.empty(parents.device, (count,), np.int32)
    kernel((ceil_div(count, kernel["TILE"]),), parents, roots, count).run()
    return roots
