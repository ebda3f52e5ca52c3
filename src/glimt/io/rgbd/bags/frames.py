"""A bag's colour and depth topics, as the frames of a recording."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera, resized_camera
from glimt.geometry.poses import Floats, checked_pose
from glimt.io import tables
from glimt.io.rgbd import timestamps
from glimt.io.rgbd.bags import cameras
from glimt.io.rgbd.bags.bag import Bag
from glimt.io.rgbd.bags.images import pixels_of
from glimt.io.rgbd.bags.topics import choose_topics, says_registered
from glimt.io.rgbd.depth_files import checked_depth_image, unit_of
from glimt.io.rgbd.layouts import FrameFiles
from glimt.io.rgbd.sensor import Sensor

_MILLIMETRES = 0.001  # ROS's unit of integer depth
_MOST_TRIED = 3  # frames, for one that is not damaged


class BagFrames:
    """A frame's files are BAG/TOPIC/N, where N counts the topic's messages from 0."""

    layout = "bag"

    def __init__(
        self, path: Path, color_topic: str | None = None, depth_topic: str | None = None
    ) -> None:
        self._bag = Bag(path)
        self._topics = color, depth = choose_topics(self._bag, color_topic, depth_topic)
        self.options = {"color_topic": color, "depth_topic": depth}

    def list_frames(self) -> list[FrameFiles]:
        bag, (color, depth) = self._bag, self._topics
        stamps = [bag.stamps(topic) for topic in self._topics]
        starts, ends = zip(*((each.min(), each.max()) for each in stamps), strict=True)
        is_unset = any(not each.any() or (len(each) > 1 and not np.ptp(each)) for each in stamps)
        if is_unset or max(starts) > min(ends) + 1:
            self._note(
                "the images' stamps are not set or are on two clocks, so the times of "
                "recording are used"
            )
            stamps = [bag.logged(topic) for topic in self._topics]
        orders = [np.argsort(each, kind="stable") for each in stamps]
        ordered = (each[order] for each, order in zip(stamps, orders, strict=True))
        return [
            FrameFiles(time, self._file(color, orders[0][i]), self._file(depth, orders[1][j]))
            for time, i, j in timestamps.paired(bag.path, *ordered, are_names=False)
        ]

    def read(self, files: FrameFiles) -> tuple[NDArray[Any], NDArray[Any]]:
        color, depth = map(self._pixels, self._topics, (files.color, files.depth))
        return color, checked_depth_image(files.depth, depth)

    def sensor(self, frames: list[FrameFiles], given: Sensor) -> Sensor:
        """`given`, with what it lacks from the bag."""
        bag, (color_topic, depth_topic) = self._bag, self._topics
        color, depth = self._sample(frames)
        size, depth_size = (color.shape[0], color.shape[1]), (depth.shape[0], depth.shape[1])
        scale = given.depth_scale or cameras.depth_unit(bag, depth_topic)
        camera = given.camera or cameras.camera_for(bag, color_topic, size)
        depth_camera, offset = given.depth_camera, given.T_color_depth
        if offset is None:
            offset = self._offset()
        is_same_place = offset is None or np.allclose(offset, np.eye(4), atol=1e-6)
        # A given camera also stands for the depth's, where the bag says that the two are one.
        if depth_camera is None and not (given.camera and offset is not None and is_same_place):
            depth_camera = cameras.camera_for(
                bag, depth_topic, depth_size, by_frame=not is_same_place
            )
        if (
            is_same_place
            and not given.depth_camera
            and _are_alike(camera, size, depth_camera, depth_size)
        ):
            depth_camera = offset = None
        elif depth_camera is None:
            raise ValueError(
                f"in {bag.path}, {depth_topic} is not registered to {color_topic}, and has no "
                "camera_info: give --depth-intrinsics FX FY CX CY"
            )
        return Sensor(camera, scale or unit_of(depth, _MILLIMETRES), depth_camera, offset)

    def _offset(self) -> Floats | None:
        color, depth = self._topics
        if says_registered(depth) and not says_registered(color):
            return np.eye(4)
        with tables.naming(self._bag.path):
            offset = cameras.depth_to_color(self._bag, color, depth)
            if offset is not None:
                return checked_pose("T_color_depth", offset)
        self._note(
            f"no transform leads from {depth} to {color}, so the two cameras are taken to be in "
            "one place: record /tf_static, or give --depth-to-color"
        )
        return None

    def _sample(self, frames: list[FrameFiles]) -> tuple[NDArray[Any], NDArray[Any]]:
        for files in frames[1:_MOST_TRIED]:
            with suppress(ValueError):
                return self.read(files)
        return self.read(frames[0])

    def _pixels(self, topic: str, file: Path) -> NDArray[Any]:
        with tables.naming(file):
            return pixels_of(self._bag.message(topic, int(file.name)))

    def _file(self, topic: str, number: int) -> Path:
        return self._bag.path / topic[1:] / str(number)

    def _note(self, message: str) -> None:
        warnings.warn(f"in {self._bag.path}, {message}", stacklevel=1)


def _are_alike(
    camera: Camera | None, size: tuple[int, int], other: Camera | None, other_size: tuple[int, int]
) -> bool:
    """Whether the two show the same view, as far as is known."""
    if camera is None or other is None:
        return other is None
    other = resized_camera(other, other_size, size)
    is_same_lens = (camera.model, camera.distortion) == (other.model, other.distortion)
    return is_same_lens and np.allclose(camera.matrix, other.matrix, rtol=0, atol=0.01)
