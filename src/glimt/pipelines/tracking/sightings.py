"""Where a frame's links say that it is, and which of them can be true together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking import graph
from glimt.pipelines.tracking.journal import Journal
from glimt.pipelines.tracking.links import (
    Links,
    are_certain,
    information_of,
    motions_of,
    separations,
)

Flags = NDArray[np.bool_]

# Two ways to one place may differ by so many radians of view, and by this share of their lengths.
_TOLERANCE, _DRIFT = 0.02, 0.12
_MOST_TURN = 0.8  # radians; drift explains no more, however long the way


class Sightings:
    """`links` come strongest first, and `views` are the atlas's records of their other ends."""

    def __init__(self, links: Links, views: NDArray[Any]) -> None:
        self.links, self.views = links, views
        self.certain = are_certain(links)
        self._depth = float(links["depth"][0])
        motions = motions_of(links)
        self.poses = views["pose"] @ np.linalg.inv(motions)
        self.lengths = separations(motions, self._depth)
        self._gaps: dict[int, Floats] = {}

    def agreeing_with(self, index: int) -> Flags:
        allowed = _TOLERANCE + _DRIFT * (self.lengths + self.lengths[index])
        is_near = separations(self._gaps_from(index), self._depth) <= allowed
        return np.asarray(is_near & (self.views["piece"] == self.views["piece"][index]))

    def bears_out(self, index: int, pose: Floats) -> bool:
        gap = separations(poses.inverse(pose) @ self.poses[index], self._depth)
        return bool(gap <= _TOLERANCE + _DRIFT * self.lengths[index])

    def within_drift(self, index: int, edges: Links, journal: Journal) -> Flags:
        """Those whose quarrel with this one could have built up along the way between their views.

        Between two pieces there is no way, and so no quarrel.
        """
        anchors = journal.anchors(self.views["frame"]).ravel()
        known = np.concatenate([edges, anchors[anchors["inliers"] > 0]])
        ways = graph.distances(known, self.views["frame"][index], self.views["frame"])
        gaps = self._gaps_from(index)
        allowed = _TOLERANCE + _DRIFT * (ways + self.lengths + self.lengths[index])
        fits = (separations(gaps, self._depth) <= allowed) & (poses.angles(gaps) <= _MOST_TURN)
        return np.asarray(fits | (self.views["piece"] != self.views["piece"][index]))

    def unrivalled(self, among: Flags, edges: Links, journal: Journal) -> int | None:
        """The strongest, unless one nearly as strong shows that two places look alike."""
        best, inliers = int(among.argmax()), self.links["inliers"]
        rivals = among & ~self.agreeing_with(best) & (2 * inliers >= inliers[best])
        if rivals.any() and (rivals & ~self.within_drift(best, edges, journal)).any():
            return None
        return best

    def fused(self, chosen: Flags, near: int) -> Floats:
        """The pose that fits the chosen best. They agree with link `near`."""
        information = information_of(self.links[chosen])
        twists = poses.to_small_twist(self._gaps_from(near)[chosen])
        pull = (information @ twists[..., None]).sum(axis=0)
        mean = np.linalg.solve(information.sum(axis=0), pull)[:, 0]
        return np.asarray(self.poses[near] @ poses.from_small_twist(mean))

    def _gaps_from(self, index: int) -> Floats:
        if index not in self._gaps:
            self._gaps[index] = np.linalg.inv(self.poses[index]) @ self.poses
        return self._gaps[index]
