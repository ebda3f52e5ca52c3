"""Self-calibration: estimating the errors that a sensor makes in every frame alike.

sensor.h has the model: a bend of the depth, a rolling shutter, and a lag between colour and depth.
The bend matters most. A point that crosses the image changes depth with it, which looks like a
move of the camera, and always the same way, so that no number of links averages it out.

Links are measured without the model, along with their derivatives by its terms. So early links
gain from what later ones reveal, and nothing is measured twice.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.poses import Floats
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div, table

BENDS, TERMS = 5, 7  # as in sensor.h and records.h
_ENTRIES = TERMS * (TERMS + 1)  # of a link's evidence
# Neighbouring cells share their errors, and so do the links of one frame.
_INDEPENDENT_SHARE = 1e-3
# What a sensor may be expected to have: bends of 5 mm at 1 m, and times of half a frame.
_PRIOR = np.diag(np.array([0.005] * BENDS + [0.5, 0.5]) ** -2.0) / _INDEPENDENT_SHARE
# Smoothing and noise pass for small terms, and correcting by those does harm. So the bend as a
# whole, and each time, fades out under this size plus so many of its standard errors.
_NEGLIGIBLE, _STANDARD_ERRORS = np.array([1.2e-3] * BENDS + [0.02, 0.02]), 3
_GROUPS = np.eye(TERMS)
_GROUPS[:BENDS, :BENDS] = 1
_FEWEST_KEYFRAMES = 4  # with fewer, one thing that moved could pass for a bend
_MOST_CHANGE = 0.2  # of a reading
_CORRECT = Kernel(
    "pipelines/tracking/sensor/correct_depth.c",
    "correct_depth",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64},
    cpu={"TILE_W": 4096},
)


class SensorModel:
    """`terms` fit the evidence so far. Only those from `first_free` on may differ from 0."""

    def __init__(self, first_free: int) -> None:
        # Of the keyframes' normal equations, with a 1 appended: so it holds their number, their
        # sum, and their scatter.
        self.moments = np.zeros((_ENTRIES + 1, _ENTRIES + 1))
        self.first_free = first_free
        self.terms = np.zeros(TERMS)

    def learn(self, evidence: NDArray[Any]) -> None:
        """From the links of one keyframe: a row each."""
        entries = np.ones(_ENTRIES + 1)
        evidence.sum(axis=0, dtype=np.float64, out=entries[:-1])
        self.moments += entries[:, None] * entries
        self.solve()

    def forget(self) -> None:
        self.moments[:] = 0
        self.solve()

    def solve(self) -> None:
        """Least squares, with Huber's sandwich for the errors: noise models are not trusted."""
        if self.moments[-1, -1] < _FEWEST_KEYFRAMES or self.first_free == TERMS:
            self.terms = np.zeros(TERMS)
            return
        free, sums = slice(self.first_free, TERMS), self.moments[-1, :-1].reshape(TERMS, -1)
        inverse = np.zeros((TERMS, TERMS))
        inverse[free, free] = np.linalg.inv(sums[free, free] + _PRIOR[free, free])
        solution = np.ones(TERMS + 1)
        solution[:-1] = terms = -inverse @ sums[:, -1]
        # A keyframe's entries times this is its pull on the terms.
        pulls = (inverse[:, :, None] * solution).reshape(TERMS, -1)
        variances = np.vecdot(pulls @ self.moments[:-1, :-1], pulls)
        doubts = (_NEGLIGIBLE**2 + _STANDARD_ERRORS**2 * _GROUPS @ variances) ** 2
        sizes = (_GROUPS @ terms**2) ** 2
        self.terms = terms * sizes / (sizes + doubts)


def corrected_depth(raw: Array, metres: Array, scale: float, terms: Floats) -> None:
    kernel, (height, width) = _CORRECT.on(raw.device, DEPTH=raw.dtype), metres.shape
    tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TEAM_Y"])
    kernel(tiles, raw, metres, width, height, scale, _MOST_CHANGE, table(terms)).run()


def corrected_readings(z: NDArray[Any], xy: Floats, size: tuple[int, int], terms: Floats) -> Floats:
    """The same for (N,) readings on the host, at their pixels."""
    u, v = ((2 * xy + 1) / size[::-1] - 1).T
    bend = terms[:BENDS] @ np.array([u, v, u * u - 1 / 3, v * v - 1 / 3, u * v])
    return np.asarray(z * (1 + np.clip(z * bend, -_MOST_CHANGE, _MOST_CHANGE)))
