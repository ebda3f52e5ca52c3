"""Pairwise registration of a frame with a few stored views: matching, RANSAC, ICP, verification.

The views are copied next to the frame's, so the launches never change and are recorded once. All
pairs share each launch, and their links come back in one download.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.engine import Ransac, Sets
from glimt.estimation.ransac.models.rigid import RIGID
from glimt.features.matching.nearest import find_nearest
from glimt.features.matching.pairs import checked_tests, select
from glimt.pipelines.tracking.links.records import (
    FEWEST_INLIERS,
    MEASUREMENT,
    REQUEST,
    Measurements,
)
from glimt.pipelines.tracking.views.store import DESCRIPTOR_BYTES, Views
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.kernel import Kernel, Launch, record

PAIRS = 16  # the views that a frame is compared with at once
WITH_ICP, BY_MATCHES, BY_SHAPE = "with ICP", "by matches", "by shape"

_MATCH_ROWS = 8  # as in view.h
_MOTION = RIGID._replace(defines=(*RIGID.defines, ("HAS_TOLERANCES", 1)))
_RATIO = 0.85
_ICP_STEPS = 4
_CELL_STEP = 3  # derivatives need only a sample of the cells


def _per_link(name: str, strands: int) -> Kernel:
    """The strands are the same everywhere, since they fix the order of the sums."""
    shape = {"STRANDS": strands}
    return Kernel(
        f"pipelines/tracking/links/{name}.c", name, gpu={"TEAM_X": strands, **shape}, cpu=shape
    )


_COUNT_PAIRS = _per_link("count_pairs", 32)
_PAIR_POINTS = _per_link("pair_points", 256)
_REFIT = _per_link("refit_motions", 256)
_FOLLOW = _per_link("follow_shapes", 256)
_CHECK = _per_link("check_links", 256)
_DIFFERENTIATE = _per_link("differentiate_links", 64)  # more would not fit in team memory


class Linker:
    """The frame's view is in `row`, and its number of features in `count`."""

    def __init__(self, views: Views, pairs: int = PAIRS) -> None:
        self._views, self._pairs = views, pairs
        device, pitch = views.device, views.linked_words
        self._memory = Array.from_host(device, np.zeros(pairs * pitch + views.words, np.float32))
        self._places = [self._memory.part(4 * pitch * i, (pitch,)) for i in range(pairs)]
        self.row = self._memory.part(4 * pitch * pairs, (views.words,))
        self.count = Array.from_host(device, np.zeros(1, np.int32))
        self._held: list[int | None] = [None] * pairs  # the slot that each place has a copy of
        self._requests = Array.empty(device, (pairs,), REQUEST)
        self._found = Array.from_host(device, np.zeros(pairs, MEASUREMENT))
        self._asked = device.pinned_bytes(self._requests.nbytes).view(REQUEST)
        self._arrived = device.pinned_bytes(self._found.nbytes).view(MEASUREMENT)
        self._recorded: dict[str, Callable[[], None]] = {}
        self._plan_search()

    def forget(self, slot: int) -> None:
        """The slot holds another view now."""
        self._held = [None if held == slot else held for held in self._held]

    def start(self, method: str, slots: list[int], requests: NDArray[np.void]) -> list[int]:
        """Begins to link the frame with these slots, -1 being itself. `finish` takes the result."""
        places = self._gather(slots)
        self._asked.view(np.uint8)[:] = 0
        self._asked[places] = requests
        self._views.device.upload(self._requests, self._asked, wait=False)
        if method not in self._recorded:
            self._recorded[method] = record(self._views.device, self._launches(method))
        self._recorded[method]()
        return places

    def finish(self, places: list[int]) -> Measurements:
        """Waits for the device's queue."""
        self._views.device.download(self._arrived, self._found)
        return self._arrived.take(places)

    def _gather(self, slots: list[int]) -> list[int]:
        """The place of each. Most are still there from the last frame."""
        self.forget(-1)
        held = self._held
        spare = [place for place, slot in enumerate(held) if slot not in slots]
        for slot in slots:
            if slot not in held:
                place, row = spare.pop(), self.row if slot < 0 else self._views.rows[slot]
                held[place] = None
                copy_into(self._places[place], row.part(0, self._places[place].shape))
                held[place] = slot
        return [held.index(slot) for slot in slots]

    def _plan_search(self) -> None:
        """The launches from the descriptors to each pair's rough motions."""
        views, pairs, device = self._views, self._pairs, self._views.device
        rows, capacity = 4 * views.linked_words // DESCRIPTOR_BYTES, views.capacity
        descriptors = self._memory.part(0, (pairs * rows + capacity, DESCRIPTOR_BYTES), np.uint8)
        ranges = np.array(
            [(pairs * rows, capacity, i * rows, capacity) for i in range(pairs)], "i4"
        )
        matching: list[Launch] = []
        nearest = find_nearest(descriptors, descriptors, ranges, matching.append)
        tests = checked_tests(_RATIO, True, None)
        indices, _, matched = select(nearest, descriptors.dtype, tests, matching.append)
        values, limits = Array.empty_together(
            device, ((pairs, _MATCH_ROWS, capacity), np.float32), ((pairs,), np.float32)
        )
        ransac = Ransac(device, 0, FEWEST_INLIERS)
        # Its 512 hypotheses hold a clean sample 99.97% of the time, if a quarter of the pairs fit.
        self._fits = ransac.rough_search(_MOTION, Sets(values, matched, limits))
        self._sets = values, matched
        arrays = self._memory, indices, matched, values, limits
        self._search = [
            _COUNT_PAIRS.on(device)((1,), self._requests, self.count, nearest.ranges, pairs),
            *matching,
            _PAIR_POINTS.on(device)((pairs,), *arrays, views.layout()),
            *ransac.launches,
        ]

    def _launches(self, method: str) -> list[Launch]:
        device, tiles, layout = self._views.device, (self._pairs,), self._views.layout()
        views, requests, found, sets = self._memory, self._requests, self._found, self._sets
        options: tuple[Any, ...]
        if method == BY_SHAPE:
            launches = [_FOLLOW.on(device)(tiles, views, requests, found, layout)]
        else:
            options = FEWEST_INLIERS, _ICP_STEPS if method == WITH_ICP else 0, layout
            refit = _REFIT.on(device)(tiles, *sets, self._fits, views, found, *options)
            launches = [*self._search, refit]
        options = 0 if method == BY_MATCHES else _CELL_STEP, layout
        return [
            *launches,
            _CHECK.on(device, SUMS=23)(tiles, *sets, views, found, layout),
            _DIFFERENTIATE.on(device)(tiles, *sets, views, requests, found, *options),
        ]
