"""`glimt.read_rgbd`."""

from __future__ import annotations

import dataclasses
import os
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
    layout : "tum", "7scenes" or "folders"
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
        from glimt.io.rgbd.trajectories import poses_at, read_pose

        listed = self.folder / "groundtruth.txt"
        if listed.is_file():
            truth = poses_at(listed, self.timestamps)
        else:
            truth = np.array([read_pose(frame.pose) for frame in self.files if frame.pose])
        return truth if np.isfinite(truth).any() else None


def read_rgbd(
    path: PathLike, *, camera: Camera | None = None, depth_scale: float | None = None
) -> RGBDSequence:
    """List an RGB-D recording's frames. Images are read when they are asked for.

    Parameters
    ----------
    path : str or path
        A folder in the TUM layout (``rgb.txt`` and ``depth.txt``), in that of 7-Scenes and 3DMatch
        (``frame-000000.color.png`` and so on), or with ``color/`` and ``depth/`` folders.
    camera, depth_scale : optional
        In place of what the recording's files say.
    """
    from glimt.io.rgbd.calibration import find_calibration, read_calibration
    from glimt.io.rgbd.layouts import list_frames

    folder = Path(os.fspath(path))
    layout, files, usual_scale = list_frames(folder)
    # 3DMatch keeps one file for all the sequences of a scene.
    homes = [folder, folder.resolve().parent] if layout == "7scenes" else [folder]
    source = find_calibration(homes)
    needs_scale = depth_scale is None and source is not None and source.suffix == ".json"
    if source is not None and (camera is None or needs_scale):
        stored = read_calibration(source)
        if camera is None and stored.size is not None:
            _check_size(source, stored.size, files[0].color)
        camera, usual_scale = camera or stored.camera, stored.depth_scale or usual_scale
    scale = usual_scale if depth_scale is None else depth_scale
    return RGBDSequence(folder=folder, layout=layout, camera=camera, depth_scale=scale, files=files)


def _check_size(source: Path, size: tuple[int, int], image: Path) -> None:
    height, width = read_image(image).shape[:2]
    if (height, width) != size:
        raise ValueError(
            f"{source} is for {size[1]}x{size[0]} images, but {image} is {width}x{height}"
        )


def _read_depth(path: Path) -> NDArray[Any]:
    if path.suffix.lower() != ".npy":
        depth = read_image(path)
    else:
        try:
            depth = np.load(path)
        except (ValueError, EOFError):
            raise ValueError(f"{path} is not an array of numbers, or is cut short") from None
    if depth.ndim != 2 or depth.dtype.itemsize == 1:
        raise ValueError(
            f"{path} is a picture of shape {depth.shape} and type {depth.dtype}; depth must have "
            "one 16-bit or float value a pixel"
        )
    return depth
