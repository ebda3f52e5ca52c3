"""Finding a frame's links: what it is compared with, and what is tried when that fails.

1. The recent frames, the keyframes nearest to where it is expected, and those that most resembled
   the frame before it. That is all for nearly every frame, and the host waits once.
2. The keyframes that most resemble this frame: relocalization.
3. The same without ICP, which with a badly calibrated camera can pull a motion off its matches.
4. The recent frames and the nearest keyframes by depth alone, from each likely motion.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.links.linker import BY_MATCHES, BY_SHAPE, PAIRS, WITH_ICP, Linker
from glimt.pipelines.tracking.links.records import (
    FEWEST_INLIERS,
    MEASUREMENT,
    REQUEST,
    Measurements,
    pass_by_shape,
    pass_for_loops,
    pass_for_tracking,
)
from glimt.pipelines.tracking.mapping.atlas import Atlas
from glimt.pipelines.tracking.mapping.selection import similar_views

_BY_POSE = 9  # keyframes; with the recent frames, that leaves at least 3 to place recognition
_BY_POSE_WITHOUT_TEXTURE = 3


class Pending(NamedTuple):
    slots: list[int]
    places: list[int]


class Found(NamedTuple):
    slots: NDArray[Any]  # of the links that pass
    links: Measurements
    tried: Measurements  # all that were measured by their matches

    def reaches(self, slots: list[int]) -> bool:
        return not set(slots).isdisjoint(self.slots.tolist())


class Search:
    def __init__(self, atlas: Atlas, linker: Linker, icp: bool) -> None:
        self._atlas, self._linker = atlas, linker
        self._method = WITH_ICP if icp else BY_MATCHES

    def start(self, motion: Floats, scores: NDArray[np.int32]) -> Pending:
        """Step 1. `motion` is the likeliest since the last frame, whose `scores` these are."""
        slots = self._with_similar(self._atlas.neighbors(motion, _BY_POSE), scores)
        return Pending(slots, self._linker.start(self._method, slots, self._requests(slots)))

    def finish(self, pending: Pending) -> Found:
        return _passing(pending.slots, self._linker.finish(pending.places))

    def completed(
        self,
        first: Found,
        tried: list[int],
        count: int,
        scores: NDArray[np.int32],
        motions: list[Floats],
    ) -> Found:
        """The other steps, while the frame has no link to a recent one. `scores` are its own."""
        recent, found = self._atlas.recent_slots(), first
        if not first.reaches(recent) and count >= FEWEST_INLIERS:
            kept = list(dict.fromkeys(recent + first.slots.tolist()))[: PAIRS // 2]
            slots = self._with_similar(kept, scores)
            if not set(slots) <= set(tried):
                found = self._measured(self._method, slots)
            if slots and self._method == WITH_ICP and not len(found.slots):
                found = self._measured(BY_MATCHES, slots)
        if found.reaches(recent):
            return found
        shaped, links = self._by_shape(motions)
        is_new = ~np.isin(shaped, found.slots)
        merged = np.concatenate([found.links, links[is_new]], dtype=MEASUREMENT)
        return Found(np.concatenate([found.slots, shaped[is_new]]), merged, found.tried)

    def anywhere(self, among: NDArray[np.bool_], scores: NDArray[np.int32]) -> Found:
        """Steps 2 and 3 among some keyframes, for a frame that has no past."""
        slots = similar_views(scores, among, PAIRS)
        found = self._measured(self._method, slots, has_past=False)
        if self._method == WITH_ICP and not pass_for_loops(found.links).any():
            found = self._measured(BY_MATCHES, slots, has_past=False)
        return found

    def _by_shape(self, motions: list[Floats]) -> tuple[NDArray[Any], Measurements]:
        """Step 4. Shape alone tells no place from another, so a recent frame must link."""
        atlas = self._atlas
        for motion in motions if atlas.is_following() else ():
            slots = atlas.neighbors(motion, _BY_POSE_WITHOUT_TEXTURE)
            submaps = atlas.views["submap"]
            slots = [slot for slot in slots if submaps[slot] == submaps[slots[0]]]
            requests, stored = self._requests(slots), atlas.views["pose"][slots]
            requests["is_by_shape"] = True
            requests["guess"] = (poses.inverse(stored[0] @ motion) @ stored)[:, :3].reshape(-1, 12)
            found = self._linker.finish(self._linker.start(BY_SHAPE, slots, requests))
            passes = pass_by_shape(found)
            if np.isin(slots, atlas.recent_slots())[passes].any():
                return np.array(slots)[passes], found[passes]
        return np.empty(0, int), np.empty(0, MEASUREMENT)

    def has_shape(self) -> bool:
        """The frame has shape enough that others could be followed from it."""
        request = np.zeros(1, REQUEST)
        request["is_by_shape"], request["guess"] = True, np.eye(4)[:3].ravel()
        found = self._linker.finish(self._linker.start(BY_SHAPE, [-1], request))
        return bool(pass_by_shape(found)[0])

    def _with_similar(self, slots: list[int], scores: NDArray[np.int32]) -> list[int]:
        views = self._atlas.views
        others = views["is_key"] & (views["features"] >= FEWEST_INLIERS)
        others[slots] = False
        return slots + similar_views(scores, others, PAIRS - len(slots))

    def _measured(self, method: str, slots: list[int], *, has_past: bool = True) -> Found:
        requests = self._requests(slots)
        requests["is_previous"] &= has_past
        return _passing(slots, self._linker.finish(self._linker.start(method, slots, requests)))

    def _requests(self, slots: list[int]) -> NDArray[np.void]:
        atlas, requests = self._atlas, np.zeros(len(slots), REQUEST)
        views = atlas.views.take(slots)
        requests["features"], requests["velocity"] = views["features"], views["velocity"]
        if atlas.is_following():
            requests["is_previous"] = views["frame"] == len(atlas.journal) - 1
        requests["terms"] = atlas.sensor.terms
        return requests


def _passing(slots: list[int], tried: Measurements) -> Found:
    passes = pass_for_tracking(tried).nonzero()[0]
    return Found(np.array(slots, int)[passes], tried.take(passes), tried)
