"""`glimt.Trajectory`, and its errors against the truth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.util.public import public


@public
@dataclass(frozen=True)
class TrajectoryErrors:
    """How far a trajectory lies from the truth, in metres and radians.

    Attributes
    ----------
    frames : int
        How many have both a pose and a true one.
    ate, ate_max : float
        The root mean square and the largest distance between positions, after the best rigid fit.
    last_rotation : float
        The error of the last frame's rotation from the first.
    step_translation, step_rotation : float
        The root mean square errors of the motion from each frame to the next.
    T_truth_world : (4, 4) float64
        That best fit.
    """

    frames: int
    ate: float
    ate_max: float
    last_rotation: float
    step_translation: float
    step_rotation: float
    T_truth_world: Floats


@public
@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """The poses of the frames that could be placed. ``len`` counts those.

    Attributes
    ----------
    indices : (N,) int32
        Their numbers among all the frames, from 0.
    timestamps : (N,) float64
        int64 if they were integers that float64 would round, such as nanoseconds.
    T_world_camera : (N, 4, 4) float64
        The world is the first one's camera.
    positions : (N, 3) float64
        The cameras' places in the world.
    keyframes, lost : int32 arrays
        The numbers of the keyframes among them, and of the frames without a pose.
    """

    indices: NDArray[np.int32]
    timestamps: Floats
    T_world_camera: Floats
    keyframes: NDArray[np.int32]
    lost: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        counts = f"{len(self)} poses, {len(self.keyframes)} keyframes, {len(self.lost)} lost"
        return f"<glimt.Trajectory: {counts}>"

    @property
    def positions(self) -> Floats:
        return self.T_world_camera[:, :3, 3]

    def errors(self, truth: Any) -> TrajectoryErrors | None:
        """Against a true ``T_world_camera`` for every frame, lost ones too; NaN where unknown.

        None if under two frames have both.
        """
        truth = np.asarray(truth, np.float64)
        frames = len(self) + len(self.lost)
        if truth.shape[1:] != (4, 4) or len(truth) < frames:
            raise ValueError(f"truth has shape {truth.shape}; it must be ({frames}, 4, 4)")
        known = np.isfinite(truth[self.indices]).all(axis=(1, 2))
        ours, truth = self.T_world_camera[known], poses.orthonormalized(truth[self.indices[known]])
        if len(ours) < 2:
            return None
        fit = poses.best_fit(ours[:, :3, 3], truth[:, :3, 3])
        gaps = poses.lengths(poses.apply(fit, ours[:, :3, 3]) - truth[:, :3, 3])

        def motion_errors(start: Any, end: Any) -> Floats:
            moves = [poses.inverse(path[start]) @ path[end] for path in (truth, ours)]
            return poses.to_twist(poses.inverse(moves[0]) @ moves[1])

        steps = motion_errors(np.s_[:-1], np.s_[1:])
        return TrajectoryErrors(
            frames=len(ours),
            ate=_rms(gaps),
            ate_max=float(gaps.max()),
            last_rotation=float(poses.lengths(motion_errors(0, -1)[:3])),
            step_translation=_rms(poses.lengths(steps[:, 3:])),
            step_rotation=_rms(poses.lengths(steps[:, :3])),
            T_truth_world=fit,
        )


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
