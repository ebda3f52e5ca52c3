"""Fitting the work into `max_size` and `memory_limit`, in the same way on every device."""

import functools
from typing import Any, NamedTuple, cast

from glimt.features.sift.detection import CANDIDATES, FEATURES
from glimt.features.sift.pyramid import Extent
from glimt.features.sift.settings import Settings
from glimt.features.sift.workspace import Buffers
from glimt.runtime.arena import Arena

LONGEST_SIDE = 1 << 18  # float32 positions are still good to 1/32 of a pixel
MOST_VALUES = 1 << 33  # of a scale space; a sort key holds a value's index in 33 bits
TABLE_BYTES = 1 << 14  # allowed for the counters and the octave tables
_PIXELS_PER_CANDIDATE = 128  # of the finest octave; few photos have more, and then the buffers grow
_LEAST_CAPACITY = 4096
_MOST_CAPACITY = 1 << 28


class Budget(NamedTuple):
    extent: Extent
    capacity: int  # extrema a frame
    nbytes: int


def budget_for(extent: Extent, settings: Settings, capacity: int | None = None) -> Budget:
    """Ignores the limits. The default capacity is enough for most photos."""
    if capacity is None:
        rows, columns = extent.size_of(extent.first_octave)
        capacity = max(_LEAST_CAPACITY, rows * columns // _PIXELS_PER_CANDIDATE)
    take = Arena(cast(Any, None))
    Buffers(take, extent, capacity, settings)
    return Budget(extent, capacity, take.nbytes)


@functools.lru_cache(maxsize=64)
def first_budget(extent: Extent, settings: Settings, most_frames: int, may_skip: bool) -> Budget:
    """Starts at the finest octave that fits the limits, with as many frames as then fit."""
    if max(extent.height, extent.width) > LONGEST_SIDE:
        raise _past_limits(extent)
    budget = budget_for(extent, settings)
    if refusal := _refusal(budget, settings):
        return _coarser(extent, settings, may_skip, refusal)
    frames = most_frames
    if settings.memory_limit:
        frames = min(frames, int(settings.memory_limit - TABLE_BYTES) // budget.nbytes)
    return budget_for(extent._replace(frames=frames), settings)


def capacity_needed(counters: list[list[int]], capacity: int, settings: Settings) -> int:
    """By each frame's counters. If that is over `capacity`, the work must be redone, since what a
    full buffer drops depends on timing. So does the count of features after too many extrema."""
    extrema = max(row[CANDIDATES] % 2**32 for row in counters)
    return extrema if extrema > capacity else settings.capped(max(r[FEATURES] for r in counters))


def larger_budget(extent: Extent, needed: int, settings: Settings, may_skip: bool) -> Budget:
    """What to try after a frame had `needed` extrema or features, more than there was room for."""
    if needed > _MOST_CAPACITY:
        raise ValueError(
            f"image has over {_MOST_CAPACITY:,} extrema, the limit: raise contrast_threshold"
        )
    budget = budget_for(extent, settings, needed + needed // 4)
    if _refusal(budget, settings):
        budget = budget_for(extent, settings, needed)
    refusal = _refusal(budget, settings)
    if refusal is None:
        return budget
    if extent.frames > 1:
        return budget_for(extent._replace(frames=1), settings)
    return _coarser(extent, settings, may_skip, refusal)


def _coarser(extent: Extent, settings: Settings, may_skip: bool, refusal: ValueError) -> Budget:
    if not may_skip or extent.octaves == 1:
        raise refusal
    return first_budget(extent.without_finest(), settings, 1, may_skip)


def _refusal(budget: Budget, settings: Settings) -> ValueError | None:
    extent, nbytes = budget.extent, budget.nbytes + TABLE_BYTES
    rows, columns = extent.size_of(extent.first_octave)
    if max(rows, columns) > (settings.max_size or 1 << 62):
        excess = f"is {rows} x {columns}, over max_size={settings.max_size}, and needs"
    elif nbytes > (settings.memory_limit or nbytes):
        excess = f"is over memory_limit={settings.memory_limit:,}: it needs"
    else:
        return _past_limits(extent) if nbytes > 4 * MOST_VALUES else None
    skipping = ", or ask for too_large='skip'" if settings.too_large == "refuse" else ""
    if settings.too_large == "skip" and settings.octaves:
        skipping = f", or octaves={settings.octaves}, which counts those skipped"
    return ValueError(
        f"from octave {extent.first_octave}, an image of {extent.height} x {extent.width} {excess} "
        f"{nbytes:,} bytes; raise the limit or first_octave{skipping}"
    )


def _past_limits(extent: Extent) -> ValueError:
    return ValueError(
        f"an image of {extent.height} x {extent.width} is past SIFT's limits of {LONGEST_SIDE:,} "
        f"pixels a side and {4 * MOST_VALUES >> 30} GiB of memory: cut it up or shrink it"
    )
