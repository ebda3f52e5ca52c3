"""Poses in files: trajectories as the TUM benchmark's, and matrices."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.io import tables
from glimt.io.rgbd.depth_files import read_array
from glimt.io.rgbd.timestamps import per_second, stamps_in
from glimt.util.files import PathLike, replacing
from glimt.util.name_order import name_order

_COLUMNS = "timestamp tx ty tz qx qy qz qw"
_LABELS = (
    r"t|.*(time|stamp).*",
    *(rf"((t|p|pos|.*position|.*translation)([._]\w*?)?)?{axis}" for axis in "xyz"),
    *(rf"(q|quat|.*orientation|.*rotation)([._]\w*?)?{axis}" for axis in "xyzw"),
)
_LOG_HEADING = re.compile(r"^[ \t]*\d+[ \t]+\d+[ \t]+\d+[ \t]*$", re.MULTILINE)  # above each matrix
_LONGEST_GAP = 0.12  # seconds across which poses are interpolated: those at 10 Hz, with jitter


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


def read_trajectory(path: PathLike) -> Trajectory:
    """Read camera-to-world poses, for a camera that looks along +z with y down.

    Parameters
    ----------
    path : str or path
        Rows of ``timestamp tx ty tz qx qy qz qw``, as `write_trajectory` writes them, or in any
        order under a header that names them. Or 3x4 or 4x4 matrices: one a row as in KITTI and
        Replica, perhaps after a timestamp; one below the other; in Redwood's and Open3D's
        ``.log``; in a ``.npy`` file; or one a file in a folder.

    Returns
    -------
    Trajectory
        In the file's order, and with no keyframes. Rows that are not finite count as lost.
        Timestamps are in seconds. Where there are none, they are the numbers in the files' names,
        or the poses' own numbers from 0.
    """
    times, found = read_poses(Path(path))
    is_known = np.isfinite(found).all(axis=(1, 2))
    numbers = np.arange(len(found), dtype=np.int32)
    stamps = numbers.astype(np.float64) if times is None else times
    stamps = stamps[is_known] / (per_second(stamps[is_known]) if is_known.any() else 1)
    return Trajectory(numbers[is_known], stamps, found[is_known], numbers[:0], numbers[~is_known])


def read_poses(path: Path) -> tuple[Floats | None, Floats]:
    """The timestamps as they are written, if there are any, and the poses; NaN where unknown."""
    if path.is_dir():
        return _from_folder(path)
    if path.suffix.lower() == ".npy":
        values = read_array(path)
        with tables.naming(path):
            if values.shape[1:] not in ((3, 4), (4, 4)) or values.dtype.kind not in "fiu":
                raise ValueError(f"it has shape {values.shape}; it must be (N, 4, 4) numbers")
            return None, _checked_poses(values.astype(np.float64))
    with tables.naming(path):
        text = tables.read_text(path)
        if _LOG_HEADING.match(text.lstrip()):
            rows = tables.Table(_LOG_HEADING.sub("", text).split("\n"), 0, None).numbers()
            return _from_rows(rows, [])
        if text.strip() == f"# {_COLUMNS}":  # of a run that placed no frame
            return np.empty(0), np.empty((0, 4, 4))
        return _from_rows(*read_columns(path))


def poses_at(
    path: Path,
    timestamps: Floats,
    in_order: Callable[[Floats], Floats | None] | None = None,
    *,
    may_be_empty: bool = False,
) -> Floats:
    """A trajectory file's poses, interpolated; NaN outside it and in its gaps.

    Poses without timestamps go by `in_order` if that pairs them, and else by their numbers.
    """
    times, known = read_poses(path)
    if not may_be_empty and not np.isfinite(known).any():
        raise ValueError(f"{path} must hold {_COLUMNS}, with quaternions of length 1")
    if times is None and in_order and (found := in_order(known)) is not None:
        return found
    return interpolated(np.arange(float(len(known))) if times is None else times, known, timestamps)


def interpolated(times: Floats, known: Floats, timestamps: Floats) -> Floats:
    """The poses at `timestamps`, from those at `times`, which may be in another unit."""
    is_known = np.isfinite(known).all(axis=(1, 2))
    times, first = np.unique(times[is_known], return_index=True)
    if not len(times):
        return np.full((len(timestamps), 4, 4), np.nan)
    known = known[is_known][first]
    # Milliseconds since a start cannot be told from seconds, except by fitting the frames.
    readings = (_interpolated(times / n, known, timestamps) for n in (per_second(times), 1, 1e3))
    return max(readings, key=lambda found: np.isfinite(found).sum())


def read_columns(path: Path) -> tuple[Floats, list[str]]:
    """As `tables.read_numbers`. Stray Scanner's header also names columns that it leaves empty."""
    rows, labels = tables.read_numbers(path)
    if not labels:
        titles = tables.read_text(path).lower().split("\n", tables.MOST_TITLES)[:-1]
        header = next((line for line in titles if "distortion_center" in line), "")
        labels = re.findall(r"\w+", header)[: rows.shape[1]]
    return rows, labels


def read_transform(path: Path) -> Floats:
    """One rigid transform, from a matrix or from ``tx ty tz``, perhaps with ``qx qy qz qw``."""
    with tables.naming(path):
        rows, labels = tables.read_numbers(path)
        if rows.shape == (1, 7) and labels:
            rows = _in_tum_order(np.column_stack([[0], rows]), ["t", *labels])[:, 1:]
        return transform_from(rows)


def transform_from(values: Floats) -> Floats:
    if values.size == 3:
        values = np.append(values, (0, 0, 0, 1))
    try:
        found = (
            _from_quaternions(values.reshape(1, 7))[0]
            if values.size == 7
            else _checked_pose(values)
        )
    except ValueError:
        found = np.full((4, 4), np.nan)
    if not np.isfinite(found).all():
        raise ValueError(
            "it must hold tx ty tz, perhaps followed by qx qy qz qw of length 1, or a rigid 3x4 or "
            "4x4 matrix, row by row"
        )
    return found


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


def _from_folder(folder: Path) -> tuple[Floats | None, Floats]:
    files = list(folder.glob("[!.]*.pose.txt")) or list(folder.glob("[!.]*.txt"))
    if not files:
        raise ValueError(f"{folder} holds no .txt files with a pose each")
    files.sort(key=name_order)
    return stamps_in([path.stem for path in files]), np.array([*map(read_pose, files)])


def _from_rows(rows: Floats, labels: list[str]) -> tuple[Floats | None, Floats]:
    width, has_quaternions = rows.shape[1], any(re.fullmatch(_LABELS[-1], n) for n in labels)
    if width in (12, 13, 16, 17) and not has_quaternions:
        has_times = width % 2
        return rows[:, 0] if has_times else None, _checked_poses(rows[:, has_times:])
    if width == 4:
        height = (
            4
            if len(rows) % 4 == 0 and not np.nan_to_num(rows[3::4, :3], posinf=0, neginf=0).any()
            else 3
        )
        if len(rows) % height:
            raise ValueError(f"it has {len(rows)} rows of 4, which are no whole 4x4 matrices")
        return None, _checked_poses(rows.reshape(-1, height, 4))
    if width == 7 and has_quaternions:
        numbered = np.column_stack([np.arange(len(rows)), rows])
        return None, _from_quaternions(_in_tum_order(numbered, ["t", *labels])[:, 1:])
    rows = _in_tum_order(rows, labels)
    found = _from_quaternions(rows[:, 1:])
    found[~np.isfinite(rows[:, 0])] = np.nan
    return rows[:, 0], found


def _from_quaternions(rows: Floats) -> Floats:
    """From rows of a translation and a quaternion. Some writers give zeros for an unknown pose."""
    from scipy.spatial.transform import Rotation

    is_known = np.isfinite(rows).all(axis=1) & rows[:, 3:].any(axis=1)
    found, known = np.full((len(rows), 4, 4), np.nan), rows[is_known]
    if np.abs(poses.lengths(known[:, 3:]) - 1).max(initial=0) > 0.05:
        raise ValueError(f"it must hold {_COLUMNS}, with quaternions of length 1")
    if len(known):
        found[is_known] = poses.from_parts(
            Rotation.from_quat(known[:, 3:]).as_matrix(), known[:, :3]
        )
    return found


def _checked_poses(matrices: Floats) -> Floats:
    found = np.empty((len(matrices), 4, 4))
    for number, values in enumerate(matrices):
        try:
            found[number] = _checked_pose(values)
        except ValueError:
            raise ValueError(
                f"its matrix {number + 1} is not a rotation and a translation, row by row"
            ) from None
    return found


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
        raise ValueError(
            f"its rows have {rows.shape[1]} numbers; they must be {_COLUMNS}, or a matrix"
        )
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
