"""`glimt.read_rgbd`."""

from __future__ import annotations

import dataclasses
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.io.images.files import read_image
from glimt.util.files import PathLike
from glimt.util.public import public

if TYPE_CHECKING:
    from glimt.io.rgbd.layouts import FrameFiles

_FURTHEST_METRES = 200


@public
@dataclass(frozen=True, eq=False)
class RGBDFrame:
    """One frame of a recording: its `timestamp`, and its `color` and `depth` images as stored."""

    timestamp: float
    color: NDArray[Any]
    depth: NDArray[Any]


@public
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RGBDSequence:
    """A recording on disk. ``len`` counts its frames, an index reads one, and a slice picks some.

    Attributes
    ----------
    folder : pathlib.Path
    layout : "tum", "7scenes", "replica", "nerfstudio" or "folders"
    camera : Camera, or None if unknown
    depth_scale : float, or None if unknown
        Metres per unit of depth.
    timestamps : (N,) float64
        Seconds, or where there are none, the numbers in the files' names.
    files : list
        Each frame's `color` and `depth` paths.
    """

    folder: Path
    layout: str
    camera: Camera | None
    depth_scale: float | None
    files: list[FrameFiles]

    @property
    def timestamps(self) -> Floats:
        return np.array([frame.timestamp for frame in self.files], np.float64)

    def __len__(self) -> int:
        return len(self.files)

    @overload
    def __getitem__(self, key: int) -> RGBDFrame: ...
    @overload
    def __getitem__(self, key: slice) -> RGBDSequence: ...
    def __getitem__(self, key: int | slice) -> RGBDFrame | RGBDSequence:
        if isinstance(key, slice):
            return dataclasses.replace(self, files=self.files[key])
        return self.read(key)

    def read(self, index: int) -> RGBDFrame:
        """Decode one frame, as an index does. Threads may do so side by side."""
        timestamp, color, depth, _ = self.files[index]
        return RGBDFrame(float(timestamp), read_image(color), _read_depth(depth))

    def __iter__(self) -> Iterator[RGBDFrame]:
        return map(self.read, range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"files": list(map(tuple, self.files))}  # FrameFiles is private

    def __setstate__(self, state: dict[str, Any]) -> None:
        from glimt.io.rgbd.layouts import FrameFiles

        vars(self).update(state, files=[FrameFiles(*row) for row in state["files"]])

    def __repr__(self) -> str:
        return f"<glimt.RGBDSequence: {len(self)} frames, layout {self.layout}>"

    def ground_truth(self) -> Floats | None:
        """Each frame's true ``T_world_camera``, NaN where unknown; None if no frame has one."""
        from glimt.io.rgbd.trajectories import poses_at, read_pose, read_pose_rows

        named = {path.name.lower(): path for path in self.folder.iterdir() if path.is_file()}
        listed, rows = named.get("groundtruth.txt"), named.get("traj.txt")
        if listed:
            truth = poses_at(listed, self.timestamps)
        elif self.layout == "replica" and rows:
            truth = read_pose_rows(rows, self.timestamps)
        else:
            truth = np.array([read_pose(frame.pose) for frame in self.files if frame.pose])
        return truth if np.isfinite(truth).any() else None


def read_rgbd(
    path: PathLike, *, camera: Camera | PathLike | None = None, depth_scale: float | None = None
) -> RGBDSequence:
    """List an RGB-D recording's frames. Images are read when they are asked for.

    Parameters
    ----------
    path : str or path
        A folder in the layout of TUM (``rgb.txt`` and ``depth.txt``), 7-Scenes and 3DMatch
        (``frame-000000.color.png`` and so on), Replica or nerfstudio, or with ``color/`` and
        ``depth/`` folders.
    camera : Camera, or the path of a camera file, optional
    depth_scale : float, optional
        In place of what the recording's files say.
    """
    from glimt.io.rgbd.camera_files import find_camera_files, is_surely_camera_file
    from glimt.io.rgbd.layouts import list_frames

    folder = Path(os.fspath(path))
    layout, files, usual_scale = list_frames(folder)
    stored_scale = None
    if isinstance(camera, str | os.PathLike):
        camera, stored_scale = _calibration(Path(camera), None, files[0].color)
    elif camera is None or depth_scale is None:
        # 3DMatch and Replica keep one file for all the sequences.
        homes = [folder, folder.resolve().parent] if layout in ("7scenes", "replica") else [folder]
        for source in (found for home in homes for found in find_camera_files(home)):
            try:
                camera, stored_scale = _calibration(source, camera, files[0].color)
                break
            except ValueError as error:
                if camera is None and is_surely_camera_file(source):
                    raise
                warnings.warn(f"a camera file is not used: {error}", stacklevel=2)
    if depth_scale is None:
        depth_scale = stored_scale or (usual_scale and _scale_for(files[0].depth, usual_scale))
    return RGBDSequence(
        folder=folder, layout=layout, camera=camera, depth_scale=depth_scale, files=files
    )


def _calibration(source: Path, given: Camera | None, image: Path) -> tuple[Camera, float | None]:
    """The file's camera unless one is given, and its depth scale."""
    from glimt.io import tables
    from glimt.io.rgbd import calibration
    from glimt.io.rgbd.camera_files import read_fields

    if given is not None and source.suffix.lower() == ".txt":
        return given, None
    with tables.naming(source):
        fields = read_fields(source)
        scale = calibration.depth_scale_of(fields, source)
        if given is not None:
            return given, scale
        needs_size = calibration.needs_size(fields)
    size = read_image(image).shape[:2] if needs_size else None
    with tables.naming(source):
        meant = calibration.size_of(fields)
        if size and meant and meant != size:
            raise ValueError(
                f"it is for {meant[1]}x{meant[0]} images, but {image} is {size[1]}x{size[0]}"
            )
        return calibration.camera_of(fields, source, size), scale


def _scale_for(depth_file: Path, usual: float) -> float:
    """A layout's unit is for integers. Floats are metres, unless far too large for that."""
    if depth_file.suffix.lower() in (".png", ".pgm"):
        return usual
    try:
        depth = _read_depth(depth_file)
    except (OSError, ValueError):
        return usual  # reading the frame will say so
    readings = depth[np.isfinite(depth) & (depth > 0)]
    is_large = len(readings) and np.median(readings) > _FURTHEST_METRES
    return 1.0 if depth.dtype.kind == "f" and not is_large else usual


def _read_depth(path: Path) -> NDArray[Any]:
    if path.suffix.lower() != ".npy":
        depth = read_image(path)
    else:
        try:  # mapping checks the header against the file's length
            depth = np.array(np.lib.format.open_memmap(path, "r"))
        except (ValueError, EOFError, OverflowError):
            raise ValueError(f"{path} is not an array of numbers, or is cut short") from None
    if depth.ndim == 3 and 1 in (depth.shape[0], depth.shape[2]):
        depth = depth[..., 0] if depth.shape[2] == 1 else depth[0]
    if depth.ndim != 2 or depth.dtype.itemsize == 1 or depth.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} is a picture of shape {depth.shape} and type {depth.dtype}; depth must have "
            "one 16-bit or float value a pixel"
        )
    return depth
