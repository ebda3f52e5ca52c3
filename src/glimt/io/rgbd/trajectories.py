"""Poses in files: the TUM benchmark's trajectories, and matrices."""

import re
from pathlib import Path

import numpy as np

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.io import tables
from glimt.io.rgbd.timestamps import per_second
from glimt.util.files import PathLike, replacing

_COLUMNS = "timestamp tx ty tz qx qy qz qw"
_LABELS = (
    r"t|.*(time|stamp).*",
    *(rf"((t|p|pos|.*position|.*translation)([._]\w*?)?)?{axis}" for axis in "xyz"),
    *(rf"(q|quat|.*orientation|.*rotation)([._]\w*?)?{axis}" for axis in "xyzw"),
)
_LONGEST_GAP = 0.1  # seconds without a true pose, across which none is interpolated


def write_trajectory(path: PathLike, trajectory: Trajectory) -> None:
    """Write camera-to-world poses in the TUM benchmark's format, whole or not at all.

    Each line is ``timestamp tx ty tz qx qy qz qw``. Lost frames have none.
    """
    from scipy.spatial.transform import Rotation

    rows = np.empty((len(trajectory), 7))
    if len(trajectory):
        turns = Rotation.from_matrix(trajectory.T_world_camera[:, :3, :3]).as_quat(canonical=True)
        rows = np.column_stack([trajectory.positions, turns])
    with replacing(path) as file:
        file.write(f"# {_COLUMNS}\n".encode())
        for time, row in zip(np.asarray(trajectory.timestamps).tolist(), rows, strict=True):
            stamp = f"{time}.000000" if isinstance(time, int) else f"{time:.6f}"
            file.write(" ".join([stamp, *(f"{value:.9f}" for value in row)]).encode() + b"\n")


def poses_at(path: Path, timestamps: Floats) -> Floats:
    """A trajectory file's poses, interpolated; NaN outside it and in its gaps."""
    from scipy.spatial.transform import Rotation

    with tables.naming(path):
        rows = _in_tum_order(*tables.read_numbers(path))
        rows = rows[np.isfinite(rows).all(axis=1) & rows[:, 4:].any(axis=1)]
        times, first = np.unique(rows[:, 0], return_index=True)
        if not len(times) or np.abs(poses.lengths(rows[:, 4:]) - 1).max() > 0.05:
            raise ValueError(f"it must hold {_COLUMNS}, with quaternions of length 1")
    known = poses.from_parts(Rotation.from_quat(rows[first, 4:]).as_matrix(), rows[first, 1:4])
    # Milliseconds since a start cannot be told from seconds, except by fitting the frames.
    readings = (_interpolated(times / n, known, timestamps) for n in (per_second(times), 1, 1e3))
    return max(readings, key=lambda found: np.isfinite(found).sum())


def read_pose(path: Path) -> Floats:
    """NaN if the file is missing, or says with NaN or infinity that the pose is unknown."""
    if not path.is_file():
        return np.full((4, 4), np.nan)
    with tables.naming(path):
        return _checked_pose(tables.read_numbers(path)[0])


def read_pose_rows(path: Path, numbers: Floats) -> Floats:
    """Of a file with one matrix a row, as Replica's, the rows with these numbers; else NaN."""
    with tables.naming(path):
        rows = tables.read_numbers(path)[0]
        unknown = np.full(16, np.nan)
        return np.array(
            [_checked_pose(rows[int(n)] if n < len(rows) else unknown) for n in numbers]
        )


def _checked_pose(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        return np.full((4, 4), np.nan)
    is_matrix = values.size in (12, 16) and values.shape[-1] in (4, values.size)
    pose = values.reshape(-1, 4) if is_matrix else np.zeros((3, 4))
    is_whole = len(pose) == 3 or np.allclose(pose[3], (0, 0, 0, 1))
    if not is_whole or not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=0.01):
        raise ValueError(
            "it must hold a 4x4 camera-to-world matrix: a rotation and a translation, row by row"
        )
    return poses.from_parts(pose[:3, :3], pose[:3, 3])


def _in_tum_order(rows: Floats, labels: list[str]) -> Floats:
    """By the header, if that names the columns, as EuRoC's does with its scalar first."""
    places = [
        next((n for n, label in enumerate(labels) if re.fullmatch(pattern, label)), None)
        for pattern in _LABELS
    ]
    if None not in places:
        return rows[:, np.array(places)]
    if places[-1] not in (None, 7):
        raise ValueError(f"its columns are {labels}: name them {_COLUMNS}")
    if rows.shape[1] != 8:
        raise ValueError(f"its rows have {rows.shape[1]} numbers; they must be {_COLUMNS}")
    return rows


def _interpolated(times: Floats, known: Floats, timestamps: Floats) -> Floats:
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
