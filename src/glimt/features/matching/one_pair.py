"""Matching one pair of descriptor sets.

Tensor cores search in less time than Python takes to plan it. So their launches and temporaries are
kept, and serve any sets of about the same sizes.
"""

import numpy as np

from glimt.features.matching.nearest import find_nearest, suits_tensor_cores
from glimt.features.matching.pairs import Tests, select
from glimt.runtime.array import Array
from glimt.runtime.device import Buffer, Device
from glimt.runtime.kernel import Launch
from glimt.runtime.plan import OpenLaunch, stand_in

_LEAST_COUNT = 1024
_MOST_KEPT_COUNT = 1 << 15  # beyond, the planning is a small part of the time
_MATCHERS_KEPT = 16  # of at most 12 MB each
_BYTE, _INDEX, _DISTANCE = map(np.dtype, (np.uint8, np.int32, np.float32))


class _Matcher:
    """The three launches, and their memory, for up to `rows` descriptors against `columns`."""

    def __init__(self, device: Device, rows: int, columns: int, length: int) -> None:
        launches: list[Launch] = []
        a, b = (stand_in(device, (count, length), _BYTE) for count in (rows, columns))
        nearest = find_nearest(a, b, run=launches.append)
        stream = select(nearest, _BYTE, Tests(0, False, 0), launches.append).counts.buffer.stream
        # A GPU with tensor cores can write to pinned memory, which saves a copy.
        self._count_on_host = count = device.pinned_bytes(4).view(np.int32)
        self._count = Array(device, Buffer(count, count.ctypes.data, stream), (1,), _INDEX)
        sets = "a", "b", "most_rows", "most_columns"
        self._search = OpenLaunch(launches[0], *sets)
        self._select = OpenLaunch(launches[1], *sets, *Tests._fields)
        self._list = OpenLaunch(launches[2], "most_rows", "indices", "distances", "counts")

    def __call__(self, a: Array, b: Array, tests: Tests) -> list[Array]:
        device, rows, columns = a.device, a.shape[0], b.shape[0]
        self._search.run(a, b, rows, columns)
        self._select.run(a, b, rows, columns, *tests)
        memory = device.allocate(12 * rows)
        indices = Array(device, memory, (rows, 2), _INDEX)
        distances = Array(device, memory, (rows,), _DISTANCE, 8 * rows)
        self._list.run(rows, indices, distances, self._count)
        device.marker()()
        return _first(self._count_on_host.item(), indices, distances)


_idle: dict[tuple[Device, int, int, int], _Matcher] = {}  # by `_Matcher`'s arguments


def are_ready(a: Array, b: Array) -> bool:
    """Whether a kept matcher can take these as they are, with no more checks."""
    return (
        len(a.shape) == len(b.shape) == 2
        and a.shape[1] == b.shape[1]
        and a.device is b.device
        and _suits_matcher(a)
        and _suits_matcher(b)
    )


def _suits_matcher(descriptors: Array) -> bool:
    is_small = 0 < descriptors.shape[0] <= _MOST_KEPT_COUNT
    return is_small and suits_tensor_cores(descriptors) and descriptors.is_plain


def match_ready_pair(a: Array, b: Array, tests: Tests) -> list[Array]:
    """`match_one_pair` for sets that `are_ready`."""
    (rows, length), columns = a.shape, b.shape[0]
    key = a.device, _room_for(rows), _room_for(columns), length
    matcher = _idle.pop(key, None) or _Matcher(*key)  # no other thread can have it meanwhile
    found = matcher(a, b, tests)
    if len(_idle) >= _MATCHERS_KEPT:
        _idle.pop(next(iter(_idle.copy()), key), None)  # the least recently used
    _idle[key] = matcher
    return found


def _room_for(count: int) -> int:
    """A power of 2, so that a few matchers serve a stream of frames whose counts vary widely."""
    return max(1 << (count - 1).bit_length(), _LEAST_COUNT)


def match_one_pair(a: Array, b: Array, tests: Tests) -> list[Array]:
    """The indices and distances of the matches between two plain sets, neither of them empty."""
    if are_ready(a, b):
        return match_ready_pair(a, b, tests)
    indices, distances, counts = select(find_nearest(a, b), a.dtype, tests)
    return _first(int(counts.numpy()[0]), indices, distances)


def _first(count: int, indices: Array, distances: Array) -> list[Array]:
    return [indices.part(0, (count, 2)), distances.part(0, (count,))]
