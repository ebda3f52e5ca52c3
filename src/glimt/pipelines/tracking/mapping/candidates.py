"""Candidates for relocalization and loop closure, and the tests of their consistency.

Each link from a stored view proposes a pose for the new frame. Two proposals may differ by the
drift that builds up along the pose graph between their views. More is perceptual aliasing: two
places look alike.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.links.records import (
    DRIFT,
    TOLERANCE,
    Candidate,
    Links,
    Measurements,
    separations,
)
from glimt.pipelines.tracking.mapping import graph
from glimt.pipelines.tracking.mapping.journal import Journal

_MOST_TURN = 0.8  # radians; drift explains no more, however long the path


class Candidates:
    """`all` are the measurements that passed, strongest first, and so are lists made from it.

    `view_poses` are by slot.
    """

    def __init__(self, measured: Measurements, view_poses: NDArray[Any]) -> None:
        self.measured, self._view_poses = measured, view_poses
        self.all = [Candidate(*row) for row in measured["candidate"].tolist() if row[1]]

    @property
    def depth(self) -> float:
        return float(self.measured["link"]["depth"][0])

    def reaches(self, slots: list[int]) -> bool:
        return any(candidate.slot in slots for candidate in self.all)

    def agreeing_with(self, one: Candidate) -> list[Candidate]:
        return [other for other in self.all if one.agreeing >> other.rank & 1]

    def anchors_of(self, one: Candidate) -> list[Candidate]:
        """The keyframes that agree with it. The first may be a view that ought to become one."""
        return [other for other in self.all if one.anchors >> other.rank & 1]

    def links(self, chosen: list[Candidate], frame: int) -> Links:
        links = self.measured.take([one.rank for one in chosen])["link"]
        links["frame"] = frame
        return links

    def evidence(self, chosen: list[Candidate]) -> NDArray[Any]:
        return self.measured["evidence"].take([one.rank for one in chosen], axis=0)

    def step(self, one: Candidate) -> Floats:
        """T_view_frame."""
        return self._matrix("step", one, 4)

    def pose(self, one: Candidate) -> Floats:
        return np.asarray(self._view_poses[one.slot] @ self.step(one))

    def fused(self, one: Candidate) -> Floats:
        """The information-weighted mean of its anchors' poses."""
        return np.asarray(self._view_poses[one.slot] @ self._matrix("fused", one, 4))

    def covariance(self, one: Candidate) -> Floats:
        """Of its twist."""
        return self._matrix("covariance", one, 6)

    def agrees_with_pose(self, one: Candidate, pose: Floats) -> bool:
        gap = separations(poses.inverse(pose) @ self.pose(one), self.depth)
        return bool(gap <= TOLERANCE + DRIFT * one.view_change)

    def within_drift(
        self, one: Candidate, others: list[Candidate], edges: Links, journal: Journal
    ) -> list[Candidate]:
        """Those whose difference from this one is within the drift along the path between them.

        No path joins two submaps, so a candidate in another one always passes.
        """
        if all(other.submap != one.submap for other in others):
            return others
        frames = np.array([other.frame for other in others])
        anchors = journal.anchors([one.frame, *frames]).ravel()
        known = np.concatenate([edges, anchors[anchors["strength"] > 0]])
        lengths = graph.distances(known, one.frame, frames) + one.view_change
        allowed = TOLERANCE + DRIFT * (lengths + [other.view_change for other in others])
        gaps = poses.inverse(self.pose(one)) @ np.array([self.pose(other) for other in others])
        fits = (separations(gaps, self.depth) <= allowed) & (poses.angles(gaps) <= _MOST_TURN)
        return [o for o, ok in zip(others, fits, strict=True) if ok or o.submap != one.submap]

    def unambiguous_best(
        self, among: list[Candidate], edges: Links, journal: Journal
    ) -> Candidate | None:
        """The strongest, unless one nearly as strong shows that two places look alike."""
        if not among:
            return None
        best, agreeing = among[0], self.agreeing_with(among[0])
        rivals = [one for one in among if one not in agreeing and 2 * one.strength >= best.strength]
        return best if self.within_drift(best, rivals, edges, journal) == rivals else None

    def _matrix(self, name: str, one: Candidate, side: int) -> Floats:
        return np.array(self.measured[name][one.rank].reshape(side, side), np.float64)
