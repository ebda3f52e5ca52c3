"""The folders of Stray Scanner, which records the camera and the lidar of an iPhone or iPad."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.io import tables
from glimt.io.images.files import read_image
from glimt.io.rgbd import timestamps
from glimt.io.rgbd.calibration import camera_of
from glimt.io.rgbd.camera_files import read_fields
from glimt.io.rgbd.depth_files import read_depth, unit_of_file
from glimt.io.rgbd.layouts import FrameFiles
from glimt.io.rgbd.sensor import Sensor
from glimt.io.rgbd.trajectories import read_columns
from glimt.io.rgbd.video_frames import VideoFrames
from glimt.util import arguments

VIDEO, ODOMETRY, CAMERA = "rgb.mp4", "odometry.csv", "camera_matrix.csv"
_MILLIMETRES = 0.001
_PINHOLE = "fx", "fy", "cx", "cy"


def is_stray_folder(path: Path) -> bool:
    return (path / VIDEO).is_file() and any((path / name).exists() for name in (ODOMETRY, CAMERA))


class StrayFrames:
    """A frame's colour file is rgb.mp4/N, where N counts the video's frames from 0."""

    layout = "stray"

    def __init__(self, path: Path, min_confidence: int = 1) -> None:
        self._folder = path
        self._min_confidence = arguments.integer("min_confidence", min_confidence, 0, 2)
        self._video = VideoFrames(path / VIDEO)
        self._columns = _odometry_columns(path / ODOMETRY)
        self.options = {"min_confidence": self._min_confidence}

    def list_frames(self) -> list[FrameFiles]:
        folder, count = self._folder, len(self._video)
        found = (path for suffix in ("npy", "png") for path in folder.glob(f"depth/*.{suffix}"))
        depths = {int(path.stem): path for path in found if path.stem.isdecimal()}
        if not depths:
            raise ValueError(f"{folder} has no depth images: they need a device with a lidar")
        times = {number: float(number) for number in range(max(depths) + 1)}
        if "timestamp" in self._columns:  # the first versions of the app wrote none
            stamps = self._columns["timestamp"]
            numbers = self._columns.get("frame", np.arange(len(stamps)))
            rows = np.column_stack([numbers, stamps])
            times = {int(n): time for n, time in rows[np.isfinite(rows).all(axis=1)].tolist()}
        recorded = max(*times, *depths) + 1
        # The app may put its first frame before the video's start, and a converted copy lacks it.
        first = int(count == recorded - 1)
        if count != recorded:
            taken = "to lack the first" if first else "to start with the first"
            note = f"{folder / VIDEO} has {count:,} frames, not {recorded:,}, and is taken {taken}"
            warnings.warn(note, stacklevel=1)
        frames = [
            FrameFiles(times[number], folder / VIDEO / str(number - first), depths[number])
            for number in range(first, first + count)
            if number in times and number in depths
        ]
        timestamps.note_unpaired(folder, count, len(frames), f"or no row in {ODOMETRY}")
        return frames

    def read(self, files: FrameFiles) -> tuple[NDArray[Any], NDArray[Any]]:
        depth, path = read_depth(files.depth), self._folder / f"confidence/{files.depth.stem}.png"
        if self._min_confidence and path.is_file():
            confidence = read_image(path)
            if confidence.shape != depth.shape:
                raise ValueError(
                    f"{path} has shape {confidence.shape}, and its depth {depth.shape}"
                )
            depth = depth * (confidence >= self._min_confidence)
        return self._video.read(int(files.color.name)), depth

    def sensor(self, frames: list[FrameFiles], given: Sensor) -> Sensor:
        """`given`, with what it lacks from the folder."""
        scale = given.depth_scale or unit_of_file(frames[0].depth, _MILLIMETRES)
        return given._replace(camera=given.camera or self._camera(), depth_scale=scale)

    def _camera(self) -> Camera | None:
        """Focusing changes the intrinsics, and the camera file has only the last frame's."""
        if self._columns.keys() >= set(_PINHOLE):
            rows = np.column_stack([self._columns[name] for name in _PINHOLE])
            if len(rows := rows[np.isfinite(rows).all(axis=1)]):
                return Camera(*np.median(rows, axis=0).tolist())
        if not (path := self._folder / CAMERA).is_file():
            return None
        with tables.naming(path):
            return camera_of(read_fields(path), path, None)


def _odometry_columns(path: Path) -> dict[str, NDArray[Any]]:
    if not path.is_file():
        return {}
    with tables.naming(path):
        rows, labels = read_columns(path)
        if not labels and rows.shape[1] >= 9:
            labels = ["timestamp", "frame"]
    return dict(zip(labels, rows.T, strict=False))
