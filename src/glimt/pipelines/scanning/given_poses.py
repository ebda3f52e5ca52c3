"""Poses that the user has for a recording's frames, in place of tracking or as its odometry."""

import json
import os
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.io.rgbd.sequences import RGBDSequence, paired_in_order
from glimt.io.rgbd.trajectories import interpolated, read_poses
from glimt.pipelines.tracking.recording.folder import MODEL, REPORT, TRANSFORMS, keyframe_name

_MODEL_FILES = "images.bin", "images.txt", "sparse"


def poses_for(name: str, given: Any, recording: RGBDSequence) -> Floats:
    """One for each frame, NaN where unknown, from a file, a `Trajectory` or an array."""
    times, known = None, None
    if isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        if _is_model(Path(given)):
            return _by_names(Path(given), recording)
        times, known = read_poses(Path(given))
    elif isinstance(given, Trajectory):
        times, known = np.asarray(given.timestamps, np.float64), given.T_world_camera
    else:
        known = np.asarray(given, np.float64)
        if known.shape[1:] != (4, 4) or paired_in_order(recording, known) is None:
            raise ValueError(f"{name} has shape {known.shape}; it must be ({len(recording)}, 4, 4)")
    stamps = recording.timestamps
    if times is not None:
        found = interpolated(times, known, stamps)
    elif (ordered := paired_in_order(recording, known)) is not None:
        found = ordered
    elif not (stamps % 1).any() and 0 <= stamps.min() <= stamps.max() < len(known):
        found = known[stamps.astype(int)]  # by the numbers in the frames' names
    else:
        raise ValueError(
            f"{name} has {len(known):,} poses without timestamps, for {len(stamps):,} frames: give "
            "one for each frame, or rows of timestamp tx ty tz qx qy qz qw"
        )
    placed = np.flatnonzero(np.isfinite(found).all(axis=(1, 2)))
    if not len(placed):
        spans = (
            ""
            if times is None or not len(times)
            else (
                f": its times run from {np.nanmin(times):.15g} to {np.nanmax(times):.15g}, and the "
                f"frames' from {stamps.min():.15g} to {stamps.max():.15g}"
            )
        )
        raise ValueError(f"{name} has a pose for none of the frames{spans}")
    for number in placed:
        found[number] = poses.checked_pose(f"{name}[{number}]", found[number])
    return found


def keyframes_among(T_world_camera: Floats, spacing: float, scene_depth: float) -> list[int]:  # noqa: N803
    """By the tracker's rule: a view that differs by over `spacing` from every keyframe's."""
    chosen: list[int] = []
    for number, pose in enumerate(T_world_camera):
        moves = poses.inverse(pose) @ T_world_camera[chosen]
        if (poses.angles(moves) + poses.lengths(moves[:, :3, 3]) / scene_depth > spacing).all():
            chosen.append(number)
    return chosen


def _is_model(path: Path) -> bool:
    is_table = path.name in _MODEL_FILES or any((path / name).exists() for name in _MODEL_FILES)
    return is_table or path.suffix.lower() == ".json"


def _by_names(path: Path, recording: RGBDSequence) -> NDArray[Any]:
    """The poses of a COLMAP model's or a transforms.json's photos, by their files' stems."""
    from glimt.io.reconstructions.files import read_reconstruction

    model = read_reconstruction(path)
    originals = _originals(path)
    stems = [Path(originals.get(Path(name).name, name)).stem for name in model.names or ()]
    counts = Counter(stems)
    for stem in (files.color.stem for files in recording.files):
        if counts[stem] > 1:
            raise ValueError(f"{path} has {counts[stem]} photos named {stem}: keep one camera's")
    pose_of = dict(zip(stems, model.T_world_camera, strict=True))
    if not any(files.color.stem in pose_of for files in recording.files):
        raise ValueError(
            f"{path} has no photo named as a frame, such as {recording.files[0].color.name}"
        )
    warnings.warn(f"the poses in {path} are taken to be in metres", stacklevel=1)
    unknown = np.full((4, 4), np.nan)
    return np.array([pose_of.get(files.color.stem, unknown) for files in recording.files])


def _originals(path: Path) -> dict[str, str]:
    """For a model from --colmap, the colour file that each of its photos is a copy of."""
    path = path.resolve()
    for folder in (path, *path.parents):
        model = folder / MODEL
        if path in (folder, folder / TRANSFORMS, model.parent, model) or path.parent == model:
            with suppress(OSError, LookupError, TypeError, ValueError):
                report = json.loads((folder / REPORT).read_bytes())
                if TRANSFORMS in report["outputs"]:
                    return {keyframe_name(n): f["color"] for n, f in enumerate(report["files"])}
    return {}
