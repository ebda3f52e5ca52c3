"""Matching many pairs of descriptor sets in a few launches, with the results left on the device."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.matching.nearest import Nearest, Run, find_nearest
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.util import arguments

_BLOCKS = {"gpu": {"TEAM_X": 64, "BLOCK": 64}, "cpu": {"BLOCK": 4096}}
_SELECT = Kernel("features/matching/select_matches.c", "select_matches", **_BLOCKS)
_LIST = Kernel("features/matching/list_matches.c", "list_matches", **_BLOCKS)

_GPU_CHUNK = 1 << 21  # pairs times their largest count
_CPU_CHUNK_PER_THREAD = 1 << 15  # small, since Ctrl-C waits for a launch
_LEAST_COUNT = 1024  # what a pair costs, however few its features


class PairMatches(NamedTuple):
    """Pair p's matches are the first `counts[p]` of its row; what follows them is undefined."""

    indices: Array  # (P, most rows, 2) int32, each counted from the start of its own set
    distances: Array  # (P, most rows) float32
    counts: Array  # (P,) int32


class Tests(NamedTuple):
    ratio: float  # 0 for none
    cross_check: bool
    max_distance: float


def match_pairs(
    descriptors: Array,
    ranges: NDArray[np.int32],
    *,
    ratio: float | None = 0.8,
    cross_check: bool = True,
    max_distance: float | None = None,
) -> PairMatches:
    """`glimt.match` for each (a's start, a's count, b's start, b's count) of `ranges`.

    `descriptors` is a plain (total, D) array of uint8 or float32. Call this inside its device's
    scope; it does not wait for the device. "Most rows" is the largest of a's counts, or 1.
    Memory grows with the number of pairs times the largest count.
    """
    tests = checked_tests(ratio, cross_check, max_distance)
    ranges = checked_ranges(ranges, len(descriptors))
    if not len(ranges):
        kinds = ((0, 1, 2), np.int32), ((0, 1), np.float32), ((0,), np.int32)
        return PairMatches(*Array.empty_together(descriptors.device, *kinds))
    return select(find_nearest(descriptors, descriptors, ranges), descriptors.dtype, tests)


def chunks_of(device: Device, ranges: NDArray[np.int32]) -> Iterator[NDArray[np.int32]]:
    """`ranges` in order, in chunks that each take a bounded amount of memory to match."""
    is_gpu = device.traits.kind == "gpu"
    budget = _GPU_CHUNK if is_gpu else _CPU_CHUNK_PER_THREAD * min(device.traits.processors, 64)
    while len(ranges):
        counts = ranges[: budget // _LEAST_COUNT, 1::2].max(axis=1)
        costs = np.maximum.accumulate(counts) * np.arange(1, len(counts) + 1)
        taken = max(1, int(np.count_nonzero(costs <= budget)))
        yield ranges[:taken]
        ranges = ranges[taken:]


def checked_tests(ratio: float | None, cross_check: bool, max_distance: float | None) -> Tests:
    limit = math.inf
    if max_distance is not None and max_distance != math.inf:
        limit = min(arguments.number("max_distance", max_distance, 0), 1e30)
    share = 0.0 if ratio is None else max(arguments.positive("ratio", ratio, 1), 1e-30)
    return Tests(share, bool(cross_check), limit)


def checked_ranges(ranges: NDArray[np.int32], total: int) -> NDArray[np.int32]:
    wide = np.asarray(ranges, np.int64)
    if wide.size and wide.shape[1:] != (4,):
        raise ValueError(f"ranges has shape {wide.shape}; it must be (P, 4)")
    wide = wide.reshape(-1, 4)
    if wide.size and (wide.min() < 0 or (wide[:, ::2] + wide[:, 1::2]).max() > total):
        raise ValueError(f"ranges must lie within the {total:,} descriptors")
    return wide.astype(np.int32)


def select(
    nearest: Nearest, dtype: np.dtype[np.generic], tests: Tests, run: Run = Launch.run
) -> PairMatches:
    """The nearest neighbours that pass the tests, for descriptors of `dtype`."""
    device = nearest.row_best.device
    pairs, column_parts, rows = nearest.row_best.shape
    _, row_parts, columns = nearest.column_best.shape
    kernel = _SELECT.on(device, IS_FLOAT=dtype.kind == "f", GROUP=nearest.group)
    grid = ceil_div(rows, kernel["BLOCK"]), pairs
    partners, totals, *found = Array.empty_together(
        device,
        ((pairs, rows), np.int64),
        (grid[::-1], np.int32),
        ((pairs, rows, 2), np.int32),
        ((pairs, rows), np.float32),
        ((pairs,), np.int32),
    )
    length = 0 if nearest.a is None else nearest.a.shape[1]
    sizes = rows, columns, row_parts, column_parts, nearest.tile, length
    run(kernel(grid, *nearest[:5], partners, totals, nearest.ranges, *sizes, *tests))
    run(_LIST.on(device)(grid, partners, totals, *found, nearest.ranges, rows))
    return PairMatches(*found)
