"""Finding a frame's links: what it is compared with, and what is tried when that fails.

1. The recent frames, the keyframes nearest to where it is expected, and those that most resembled
   the frame before it. That is all for nearly every frame, and the host waits once.
2. The keyframes that most resemble this frame: relocalization.
3. The same without ICP, which with a badly calibrated camera can pull a motion off its matches.
4. The recent frames and the nearest keyframes by depth alone, from each likely motion.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.links.linker import OWN_SLOT, PAIRS, Linker
from glimt.pipelines.tracking.links.records import (
    BY_MATCHES,
    BY_SHAPE,
    FEWEST_INLIERS,
    FOR_LOOPS,
    REQUEST,
    WITH_ICP,
)
from glimt.pipelines.tracking.mapping.atlas import Atlas
from glimt.pipelines.tracking.mapping.candidates import Candidates
from glimt.pipelines.tracking.mapping.selection import similar_views

_BY_POSE = 9  # keyframes; with the recent frames, that leaves at least 3 to place recognition
_BY_POSE_WITHOUT_TEXTURE = 3

Scores = NDArray[np.int32]


class Search:
    """For one frame, with the sensor's `terms`. `views` are the atlas's, or a refined copy."""

    def __init__(
        self, atlas: Atlas, views: NDArray[Any], terms: Floats, linker: Linker, icp: bool
    ) -> None:
        self._atlas, self._views, self._terms, self._linker = atlas, views, terms, linker
        self._method = WITH_ICP if icp else BY_MATCHES
        self._previous = len(atlas.journal) - 1 if atlas.is_following() else -1
        self._slots: list[int] = []  # of the last attempt

    def first_requests(self, motion: Floats, scores: Scores) -> NDArray[np.void]:
        """Step 1. `motion` is the likeliest since the last frame, whose `scores` these are."""
        return self._requests(self._with_similar(self._atlas.neighbors(motion, _BY_POSE), scores))

    def start(self, requests: NDArray[np.void]) -> None:
        self._slots = requests["slot"].tolist()
        self._linker.start(requests)

    def finish(self) -> Candidates:
        return Candidates(self._linker.finish()[: len(self._slots)], self._views["pose"])

    def completed(
        self, found: Candidates, count: int, scores: Callable[[], Scores], motions: list[Floats]
    ) -> Candidates:
        """The other steps, while the frame has no link to a recent one. `scores` are its own."""
        recent = self._atlas.recent_slots()
        if found.reaches(recent):
            return found
        if count >= FEWEST_INLIERS:
            kept = list(dict.fromkeys(recent + [one.slot for one in found.all]))[: PAIRS // 2]
            slots = self._with_similar(kept, scores())
            if not set(slots) <= set(self._slots):
                found = self._measured(self._requests(slots))
            if slots and self._method == WITH_ICP and not found.all:
                self._method = BY_MATCHES
                found = self._measured(self._requests(slots))
        if found.reaches(recent) or not self._atlas.is_following():
            return found
        # Shape alone tells no place from another, so a recent frame must link.
        attempts = (self._by_shape(motion, found) for motion in motions)
        return next((attempt for attempt in attempts if attempt.reaches(recent)), found)

    def anywhere(self, scores: Scores) -> Candidates:
        """Steps 2 and 3, for a frame that has no past."""
        self._previous, slots = -1, similar_views(scores, self._views["is_key"], PAIRS)
        found = self._measured(self._requests(slots))
        if self._method == WITH_ICP and all(one.verdict != FOR_LOOPS for one in found.all):
            self._method = BY_MATCHES
            found = self._measured(self._requests(slots))
        return found

    def has_shape(self) -> bool:
        """The frame has shape enough that others could be followed from it."""
        request = np.zeros(1, REQUEST)
        request["method"], request["slot"] = BY_SHAPE, OWN_SLOT
        request["guess"] = np.eye(4)[:3].ravel()
        return bool(self._measured(request).all)

    def _by_shape(self, motion: Floats, found: Candidates) -> Candidates:
        """Step 4. The links already found are measured again, so that all are ranked together."""
        views, matched = self._views, [one.slot for one in found.all][: PAIRS // 2]
        near = self._atlas.neighbors(motion, _BY_POSE_WITHOUT_TEXTURE)
        to_frame, submaps = poses.inverse(views["pose"][near[0]] @ motion), views["submap"]
        slots = [s for s in near if submaps[s] == submaps[near[0]] and s not in matched]
        requests = self._requests(slots + matched)
        by_shape = requests[: len(slots)]
        by_shape["method"], by_shape["features"] = BY_SHAPE, 0
        by_shape["guess"] = (to_frame @ views["pose"][slots])[:, :3].reshape(-1, 12)
        return self._measured(requests)

    def _with_similar(self, slots: list[int], scores: Scores) -> list[int]:
        others = self._views["is_key"] & (self._views["features"] >= FEWEST_INLIERS)
        others[slots] = False
        return slots + similar_views(scores, others, PAIRS - len(slots))

    def _measured(self, requests: NDArray[np.void]) -> Candidates:
        self.start(requests)
        return self.finish()

    def _requests(self, slots: list[int]) -> NDArray[np.void]:
        requests, views = np.zeros(len(slots), REQUEST), self._views.take(slots)
        for name in ("frame", "submap", "is_key", "features", "velocity"):
            requests[name] = views[name]
        requests["method"], requests["slot"] = self._method, slots
        requests["pose"], requests["terms"] = views["pose"].reshape(-1, 16), self._terms
        requests["is_previous"] = views["frame"] == self._previous
        return requests
