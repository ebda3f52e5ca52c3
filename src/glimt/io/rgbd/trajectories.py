"""Poses in files: the TUM benchmark's trajectories, and one matrix a file."""

from pathlib import Path

import numpy as np

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.io.tables import read_numbers
from glimt.util.files import PathLike, replacing

_COLUMNS = "timestamp tx ty tz qx qy qz qw"
_LONGEST_GAP = 0.1  # seconds without a true pose, across which none is interpolated


def write_trajectory(path: PathLike, trajectory: Trajectory) -> None:
    """Write camera-to-world poses in the TUM benchmark's format, whole or not at all.

    Each line is ``timestamp tx ty tz qx qy qz qw``. Lost frames have none.
    """
    from scipy.spatial.transform import Rotation

    rows = np.empty((len(trajectory), 8))
    if len(trajectory):
        turns = Rotation.from_matrix(trajectory.T_world_camera[:, :3, :3]).as_quat(canonical=True)
        rows = np.column_stack([trajectory.timestamps, trajectory.positions, turns])
    with replacing(path) as file:
        np.savetxt(file, rows, ["%.6f"] + ["%.9f"] * 7, header=_COLUMNS)


def poses_at(path: Path, timestamps: Floats) -> Floats:
    """A trajectory file's poses, interpolated; NaN outside it and in its gaps."""
    from scipy.spatial.transform import Rotation

    rows = read_numbers(path, (8,), _COLUMNS)
    rows = rows[np.isfinite(rows).all(axis=1) & rows[:, 4:].any(axis=1)]
    times, first = np.unique(rows[:, 0], return_index=True)
    if not len(times) or np.abs(poses.lengths(rows[:, 4:]) - 1).max() > 0.05:
        raise ValueError(f"{path} must hold {_COLUMNS}, with quaternions of length 1")
    known = poses.from_parts(Rotation.from_quat(rows[first, 4:]).as_matrix(), rows[first, 1:4])
    after = np.searchsorted(times, timestamps).clip(0, len(times) - 1)
    before = np.maximum(after - 1, 0)
    gaps = times[after] - times[before]
    shares = ((timestamps - times[before]) / np.maximum(gaps, 1e-9)).clip(0, 1)
    steps = poses.to_twist(poses.inverse(known[before]) @ known[after])
    found = known[before] @ poses.from_twist(steps * shares[:, None])
    is_inside = (times[0] <= timestamps) & (timestamps <= times[-1]) & (gaps <= _LONGEST_GAP)
    is_met = np.minimum(abs(timestamps - times[before]), abs(timestamps - times[after])) <= 0.01
    found[~(is_inside | is_met)] = np.nan
    return np.asarray(found)


def read_pose(path: Path) -> Floats:
    """NaN if the file is missing, or says with NaN or infinity that the pose is unknown."""
    form = "a 4x4 camera-to-world matrix"
    pose = read_numbers(path, (4,), form) if path.is_file() else np.full((4, 4), np.nan)
    if not np.isfinite(pose).all():
        return np.full((4, 4), np.nan)
    is_whole = len(pose) == 3 or (len(pose) == 4 and np.allclose(pose[3], (0, 0, 0, 1)))
    if not is_whole or not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=0.01):
        raise ValueError(f"{path} must hold {form}: a rotation and a translation, row by row")
    return poses.from_parts(pose[:3, :3], pose[:3, 3])
