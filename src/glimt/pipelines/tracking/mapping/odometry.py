"""Odometry: a pose that never jumps, as in the `odom` frame of ROS (REP 105), and predictions."""

from typing import NamedTuple

import numpy as np

from glimt.geometry import poses
from glimt.geometry.poses import Floats

UNKNOWN = 1e6 * np.eye(6)  # the covariance of a step that was not measured
_AT_REST = np.eye(4)


class Step(NamedTuple):
    """Where a frame is in the odometry's frame, and how sure the step there is."""

    pose: Floats
    covariance: Floats
    motion: Floats | None = None  # if it was measured from the frame just before


class Odometer:
    """Follows the last frame that lay in some submap. A motion is ``T_earlier_later``."""

    def __init__(self) -> None:
        self.pose: Floats | None = None
        self._frame = 0
        self._motion: Floats | None = None  # to that frame from the one just before
        self._predicted: Floats | None = None  # what the caller gave with it

    def predicted_motion(self, predicted: Floats | None) -> Floats | None:
        """From that frame to one with this prediction."""
        if predicted is None or self._predicted is None:
            return None
        return poses.inverse(self._predicted) @ predicted

    def likely_motions(self, frame: int, predicted: Floats | None) -> list[Floats]:
        """The likeliest first: as predicted, at the same speed, and none."""
        steady = self._motion if frame == self._frame + 1 else None
        return [m for m in (self.predicted_motion(predicted), steady, _AT_REST) if m is not None]

    def coasted(self, predicted: Floats | None) -> Step:
        """For a frame whose step is not measured."""
        if self.pose is None:
            return Step(np.eye(4), np.zeros((6, 6)))
        motion = self.predicted_motion(predicted)
        return Step(self.pose if motion is None else self.pose @ motion, UNKNOWN)

    def advance(self, frame: int, step: Step, predicted: Floats | None) -> None:
        self.pose, self._motion = step.pose, step.motion
        self._frame, self._predicted = frame, predicted
