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
    Flags,
    Links,
    Measurements,
    information_of,
    pass_for_loops,
    separations,
    shared_variances,
)
from glimt.pipelines.tracking.mapping import graph
from glimt.pipelines.tracking.mapping.journal import Journal

# Two paths to one pose may differ by a tolerance in radians, plus this share of their lengths.
_TOLERANCE, _DRIFT = 0.02, 0.12
_MOST_TURN = 0.8  # radians; drift explains no more, however long the path


class Candidates:
    """The measured links that passed, strongest first. `views` are the atlas's records, by slot."""

    def __init__(self, slots: NDArray[Any], found: Measurements, views: NDArray[Any]) -> None:
        order = (-found["link"]["strength"]).argsort(kind="stable")
        self.slots, self.found = slots[order], found.take(order)
        self.links, self.views = self.found["link"], views.take(self.slots)
        self.passes_for_loop = pass_for_loops(self.found)
        self.depth = float(self.links["depth"][0])
        self.steps = self.found["pose"].reshape(-1, 4, 4).astype(np.float64)  # T_view_frame
        self.poses = self.views["pose"] @ self.steps
        self.view_changes = separations(self.steps, self.depth)
        self._gaps: dict[int, Floats] = {}

    def agreeing_with(self, index: int) -> Flags:
        allowed = _TOLERANCE + _DRIFT * (self.view_changes + self.view_changes[index])
        is_near = separations(self._gaps_from(index), self.depth) <= allowed
        return np.asarray(is_near & (self.views["submap"] == self.views["submap"][index]))

    def agrees_with_pose(self, index: int, pose: Floats) -> bool:
        gap = separations(poses.inverse(pose) @ self.poses[index], self.depth)
        return bool(gap <= _TOLERANCE + _DRIFT * self.view_changes[index])

    def within_drift(self, index: int, edges: Links, journal: Journal) -> Flags:
        """Those whose difference from this one is within the drift along the path between them.

        No path joins two submaps, so a candidate in another one always passes.
        """
        anchors = journal.anchors(self.views["frame"]).ravel()
        known = np.concatenate([edges, anchors[anchors["strength"] > 0]])
        path_lengths = graph.distances(known, self.views["frame"][index], self.views["frame"])
        gaps = self._gaps_from(index)
        allowed = _TOLERANCE + _DRIFT * (
            path_lengths + self.view_changes + self.view_changes[index]
        )
        fits = (separations(gaps, self.depth) <= allowed) & (poses.angles(gaps) <= _MOST_TURN)
        return np.asarray(fits | (self.views["submap"] != self.views["submap"][index]))

    def unambiguous_best(self, among: Flags, edges: Links, journal: Journal) -> int | None:
        """The strongest, unless one nearly as strong shows that two places look alike."""
        if not among.any():
            return None
        best, strengths = int(among.argmax()), self.links["strength"]
        rivals = among & ~self.agreeing_with(best) & (2 * strengths >= strengths[best])
        if rivals.any() and (rivals & ~self.within_drift(best, edges, journal)).any():
            return None
        return best

    def fused(self, chosen: Flags, near: int) -> Floats:
        """The information-weighted mean of the chosen poses, linearised at candidate `near`."""
        information = information_of(self.links[chosen])
        twists = poses.to_small_twist(self._gaps_from(near)[chosen])
        weighted = (information @ twists[..., None]).sum(axis=0)
        mean = np.linalg.solve(information.sum(axis=0), weighted)[:, 0]
        return np.asarray(self.poses[near] @ poses.from_small_twist(mean))

    def covariance(self, index: int) -> Floats:
        """Of one link's twist."""
        covariance = np.linalg.inv(information_of(self.links[index]))
        floor = shared_variances(self.view_changes[index], self.depth)
        return np.asarray((covariance + covariance.T) / 2 + np.diag(floor))

    def _gaps_from(self, index: int) -> Floats:
        if index not in self._gaps:
            self._gaps[index] = np.linalg.inv(self.poses[index]) @ self.poses
        return self._gaps[index]
