"""Pairwise registration of a frame with a few stored views: matching, RANSAC, ICP, verification.

The views are copied next to the frame's, so the launches never change and are recorded once. All
pairs share each launch, and their links come back in one download.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.engine import Ransac, Sets
from glimt.estimation.ransac.models.rigid import RIGID
from glimt.features.matching.nearest import find_nearest
from glimt.features.matching.pairs import checked_tests, select
from glimt.pipelines.tracking.links import records
from glimt.pipelines.tracking.links.records import FEWEST_INLIERS, Measurements
from glimt.pipelines.tracking.views.store import DESCRIPTOR_BYTES, Views, copy_words
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, record

PAIRS = 16  # the views that a frame is compared with at once
OWN_SLOT = -1  # stands for the frame itself

_MATCH_ROWS = 8  # as in view.h
_MOTION = RIGID._replace(defines=(*RIGID.defines, ("HAS_TOLERANCES", 1)))
_RATIO = 0.85
_PARTS, _PART_SUMS = 5, 108  # as derivatives.h explains


def _per_link(name: str, strands: int) -> Kernel:
    """The strands are the same everywhere, since they fix the order of the sums."""
    shape = {"STRANDS": strands}
    return Kernel(
        f"pipelines/tracking/links/{name}.c", name, gpu={"TEAM_X": strands, **shape}, cpu=shape
    )


_COUNT_PAIRS = Kernel("pipelines/tracking/links/count_pairs.c", "count_pairs", gpu={"TEAM_X": 32})
_PAIR_POINTS = _per_link("pair_points", 256)
_REFIT = _per_link("refit_motions", 256)
_FOLLOW = _per_link("follow_shapes", 256)
_CHECK = _per_link("check_links", 256)
_LINEARIZE = _per_link("linearize_links", 64)
_DIFFERENTIATE = _per_link("differentiate_links", 128)
_RANK = Kernel("pipelines/tracking/links/rank_links.c", "rank_links", gpu={"TEAM_X": 256})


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
        self._requests = Array.empty(device, (pairs,), records.REQUEST)
        self._ranked = Array.from_host(device, np.zeros(pairs, records.MEASUREMENT))
        # The host copies these as bytes, since NumPy takes records field by field.
        self._asked = device.pinned_bytes(self._requests.nbytes).reshape(pairs, -1)
        self._arrived = device.pinned_bytes(self._ranked.nbytes)
        self._asked_records = self._asked.view(records.REQUEST)[:, 0]
        self._arrived_records = self._arrived.view(records.MEASUREMENT)
        self._run: Callable[[], None] | None = None

    def forget(self, slot: int) -> None:
        """The slot holds another view now."""
        if slot in self._held:
            self._held[self._held.index(slot)] = None

    def start(self, requests: NDArray[np.void]) -> None:
        """Begins to link the frame with the requests' slots."""
        places, device = self._gather(requests["slot"].tolist()), self._views.device
        self._asked.fill(0)
        self._asked[places] = np.ndarray((len(places), requests.itemsize), np.uint8, requests)
        device.upload(self._requests, self._asked_records, wait=False)
        if self._run is None:
            self._run = record(device, self._launches())
        self._run()
        self._wait = device.start_download(self._arrived_records, self._ranked)

    def finish(self) -> Measurements:
        """Waits for them, but not for later work. The order is that of rank_links.c."""
        self._wait()
        return np.frombuffer(self._arrived.copy(), records.MEASUREMENT)

    def _gather(self, slots: list[int]) -> list[int]:
        """The place of each. Most are still there from the last frame."""
        self.forget(OWN_SLOT)
        held, rows = self._held, self._views.rows
        spare = (place for place, slot in enumerate(held) if slot not in slots)
        moves = list(zip([slot for slot in slots if slot not in held], spare, strict=False))
        for _, place in moves:
            held[place] = None  # should the copying be interrupted
        copy_words([(self.row if s == OWN_SLOT else rows[s], self._places[p]) for s, p in moves])
        for slot, place in moves:
            held[place] = slot
        return [held.index(slot) for slot in slots]

    def _launches(self) -> list[Launch]:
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
        fits = ransac.rough_search(_MOTION, Sets(values, matched, limits))
        fitted, comparisons, derivatives = (
            Array.from_host(device, np.zeros(pairs, dtype))
            for dtype in (records.FITTED, records.COMPARISON, records.DERIVATIVES)
        )
        memory, requests, layout, each = self._memory, self._requests, views.layout(), (pairs,)
        sets, parts = (
            (values, matched),
            Array.empty(device, (pairs, _PARTS, _PART_SUMS), np.float32),
        )
        linearize = _LINEARIZE.on(device, PARTS=_PARTS)
        return [
            _COUNT_PAIRS.on(device)((1,), requests, self.count, nearest.ranges, pairs),
            *matching,
            _PAIR_POINTS.on(device)(each, memory, indices, matched, values, limits, layout),
            *ransac.launches,
            _REFIT.on(device)(each, *sets, fits, memory, requests, fitted, FEWEST_INLIERS, layout),
            _FOLLOW.on(device)(each, memory, requests, fitted, layout),
            _CHECK.on(device, SUMS=23)(each, *sets, memory, fitted, comparisons, layout),
            linearize((pairs, _PARTS), *sets, memory, requests, fitted, parts, layout),
            _DIFFERENTIATE.on(device, PARTS=_PARTS)(each, parts, fitted, derivatives),
            _RANK.on(device)((1,), requests, fitted, comparisons, derivatives, self._ranked, pairs),
        ]
