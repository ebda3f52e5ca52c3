"""`glimt.read_rgbd`."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.io.images.files import read_image
from glimt.io.rgbd.depth_files import read_depth, unit_of_file
from glimt.util.files import PathLike
from glimt.util.public import public

if TYPE_CHECKING:
    from glimt.io.rgbd.bags.frames import BagFrames
    from glimt.io.rgbd.layouts import FrameFiles
    from glimt.io.rgbd.stray import StrayFrames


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
        Or a bag's file.
    layout : "tum", "7scenes", "replica", "nerfstudio", "folders", "bag" or "stray"
    camera : Camera, or None if unknown
    depth_camera : Camera, or None
    T_color_depth : (4, 4) float64, or None
        Where the depth is known not to be registered to the colour: as `RGBDTracker` takes them.
    depth_scale : float, or None if unknown
        Metres per unit of depth.
    timestamps : (N,) float64
        Seconds, or where there are none, the numbers in the files' names.
    files : list
        Each frame's `color` and `depth` paths. An image within a bag or a video is named as if
        that were a folder: ``walk.bag/camera/color/image_raw/17``, ``rgb.mp4/17``.
    """

    folder: Path
    layout: str
    camera: Camera | None
    depth_scale: float | None
    files: list[FrameFiles]
    depth_camera: Camera | None = None
    T_color_depth: Floats | None = None
    _container: BagFrames | StrayFrames | None = None
    _picked: tuple[range, int] | None = None  # a slice's frames, and the whole recording's count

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
            numbers, count = _picked_of(self)
            return dataclasses.replace(self, files=self.files[key], _picked=(numbers[key], count))
        return self.read(key)

    def read(self, index: int) -> RGBDFrame:
        """Decode one frame, as an index does. Threads may do so side by side."""
        files = self.files[index]
        if self._container is not None:
            return RGBDFrame(float(files.timestamp), *self._container.read(files))
        return RGBDFrame(float(files.timestamp), read_image(files.color), read_depth(files.depth))

    def __iter__(self) -> Iterator[RGBDFrame]:
        return map(self.read, range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        """Without private classes. A bag or a video is opened again, with the same options."""
        options = self._container and self._container.options
        return vars(self) | {"files": list(map(tuple, self.files)), "_container": options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from glimt.io.rgbd.layouts import FrameFiles

        vars(self).update(state, files=[FrameFiles(*row) for row in state["files"]])
        if options := state.get("_container"):
            vars(self)["_container"] = _open_container(self.folder, options)

    def __repr__(self) -> str:
        return f"<glimt.RGBDSequence: {len(self)} frames, layout {self.layout}>"

    def ground_truth(self) -> Floats | None:
        """Each frame's true ``T_world_camera``, NaN where unknown; None if no frame has one."""
        from glimt.io.rgbd.trajectories import poses_at, read_pose, read_pose_rows

        entries = self.folder.iterdir() if self.folder.is_dir() else ()
        named = {path.name.lower(): path for path in entries if path.is_file()}
        listed, rows = named.get("groundtruth.txt"), named.get("traj.txt")
        if listed:
            truth = poses_at(listed, self.timestamps, functools.partial(paired_in_order, self))
        elif self.layout == "replica" and rows:
            truth = read_pose_rows(rows, self.timestamps)
        else:
            truth = np.array([read_pose(frame.pose) for frame in self.files if frame.pose])
        return truth if np.isfinite(truth).any() else None

    def odometry(self) -> Floats | None:
        """The poses that the device itself estimated, as `ground_truth` gives the true ones.

        Only Stray Scanner's folders have them. Their world's y is up.
        """
        from glimt.io.rgbd.stray import ODOMETRY
        from glimt.io.rgbd.trajectories import poses_at

        if self.layout != "stray" or not (self.folder / ODOMETRY).is_file():
            return None
        found = poses_at(self.folder / ODOMETRY, self.timestamps, may_be_empty=True)
        return found if np.isfinite(found).any() else None


def paired_in_order(sequence: RGBDSequence, poses: Floats) -> Floats | None:
    """The sequence's, if there is one for each frame of the whole recording, or of this slice."""
    numbers, count = _picked_of(sequence)
    if len(poses) == count:
        return poses[list(numbers)]
    return poses.copy() if len(poses) == len(sequence) else None


def _picked_of(sequence: RGBDSequence) -> tuple[range, int]:
    picked, count = sequence._picked, len(sequence)
    return picked if picked and len(picked[0]) == count else (range(count), count)


def read_rgbd(
    path: PathLike,
    *,
    camera: Camera | PathLike | None = None,
    depth_scale: float | None = None,
    depth_camera: Camera | PathLike | None = None,
    T_color_depth: Any = None,  # noqa: N803
    color_topic: str | None = None,
    depth_topic: str | None = None,
    min_confidence: int | None = None,
) -> RGBDSequence:
    """List an RGB-D recording's frames. Images are read when they are asked for.

    Parameters
    ----------
    path : str or path
        A folder in the layout of TUM (``rgb.txt`` and ``depth.txt``), 7-Scenes and 3DMatch
        (``frame-000000.color.png`` and so on), Replica, nerfstudio or Stray Scanner (extra
        ``video``), or with ``color/`` and ``depth/`` folders. Or a ROS 1 or ROS 2 bag (extra
        ``ros``): a ``.bag``, ``.mcap`` or ``.db3`` file, or the folder of its parts.
    camera, depth_camera : Camera, or the path of a camera file, optional
    depth_scale : float, optional
    T_color_depth : (4, 4) array, or the path of a text file, optional
        In place of what the recording says.
    color_topic, depth_topic : str, optional
        For a bag. By default the likeliest.
    min_confidence : {0, 1, 2}, optional
        For Stray Scanner: depth of a lower confidence becomes 0. By default 1.
    """
    from glimt.io.rgbd.layouts import list_frames
    from glimt.io.rgbd.sensor import given_sensor, with_camera_file

    folder = Path(os.fspath(path))
    if folder.name == "metadata.yaml" and folder.is_file():  # it stands for a ROS 2 bag
        folder = folder.parent
    given = {
        "color_topic": color_topic,
        "depth_topic": depth_topic,
        "min_confidence": min_confidence,
    }
    options = {name: value for name, value in given.items() if value is not None}
    listing = None if folder.is_file() else list_frames(folder)
    if listing is None:
        container = _open_container(folder, options)
        layout, files, usual_scale = container.layout, container.list_frames(), None
    else:
        container, (layout, files, usual_scale) = None, listing
        _refuse_options(folder, options)

    def sample(kind: int) -> tuple[Path, tuple[int, int]]:
        name = (files[0].color, files[0].depth)[kind]
        image = (
            container.read(files[0])[kind] if container else (read_image, read_depth)[kind](name)
        )
        return name, (image.shape[0], image.shape[1])

    samples = functools.partial(sample, 0), functools.partial(sample, 1)
    sensor = given_sensor(camera, depth_scale, depth_camera, T_color_depth, *samples)
    if container:
        sensor = container.sensor(files, sensor)
    elif not isinstance(camera, str | os.PathLike):
        # 3DMatch and Replica keep one file for all the sequences.
        homes = [folder, folder.resolve().parent] if layout in ("7scenes", "replica") else [folder]
        sensor = with_camera_file(sensor, homes, samples[0])
    if sensor.depth_scale is None and usual_scale:
        sensor = sensor._replace(depth_scale=unit_of_file(files[0].depth, usual_scale))
    return RGBDSequence(
        folder=folder, layout=layout, files=files, _container=container, **sensor._asdict()
    )


def _open_container(path: Path, options: dict[str, Any]) -> BagFrames | StrayFrames:
    """For the recordings whose images are not each a file."""
    from glimt.io.rgbd.bags.bag import bag_files
    from glimt.io.rgbd.bags.frames import BagFrames
    from glimt.io.rgbd.layouts import no_recording
    from glimt.io.rgbd.stray import StrayFrames, is_stray_folder

    if is_stray_folder(path):
        _refuse_options(path, options.keys() - {"min_confidence"})
        return StrayFrames(path, **options)
    if not bag_files(path):
        raise no_recording(path)
    _refuse_options(path, options.keys() - {"color_topic", "depth_topic"})
    return BagFrames(path, **options)


def _refuse_options(path: Path, names: Iterable[str]) -> None:
    for name in sorted(names):
        kind = "a Stray Scanner folder" if name == "min_confidence" else "a ROS bag"
        raise ValueError(f"{name} is for {kind}, and {path} is not one")
