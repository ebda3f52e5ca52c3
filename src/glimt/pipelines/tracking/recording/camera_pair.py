"""The colour and the depth camera, placed on the one camera that a trajectory follows."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from glimt.geometry import poses
from glimt.geometry.camera import Camera, resized_camera
from glimt.geometry.poses import Floats
from glimt.image.rgbd import check_same_view
from glimt.pipelines.tracking.recording.feeding import Feed
from glimt.pipelines.tracking.tracker import RGBDTracker


class CameraPair(NamedTuple):
    """Each camera is in its own image's pixels: the colour's as the feed gives it."""

    color_camera: Camera
    depth_camera: Camera
    T_camera_color: Floats
    T_camera_depth: Floats

    @staticmethod
    def of(tracker: RGBDTracker) -> "CameraPair":
        """As it was given to the tracker, or as that found it."""
        assert tracker.depth_camera is not None  # it has had a frame
        cameras = tracker.color_camera, tracker.depth_camera
        return CameraPair(*cameras, tracker.T_camera_color, tracker.T_camera_depth)

    @staticmethod
    def given(feed: Feed) -> "CameraPair":
        depth_camera, offset = feed.recording.depth_camera, feed.recording.T_color_depth
        if depth_camera is None:
            check_same_view(feed.size, feed.depth_size)
            depth_camera = resized_camera(feed.camera, feed.size, feed.depth_size)
        return CameraPair(
            feed.camera, depth_camera, np.eye(4), np.eye(4) if offset is None else offset
        )

    @property
    def T_color_depth(self) -> Floats:  # noqa: N802
        return poses.inverse(self.T_camera_color) @ self.T_camera_depth

    def at_full_size(self, feed: Feed) -> "CameraPair":
        return self._replace(
            color_camera=resized_camera(self.color_camera, feed.size, feed.full_size)
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "color_camera": dataclasses.asdict(self.color_camera),
            "depth_camera": dataclasses.asdict(self.depth_camera),
            "T_color_depth": self.T_color_depth.tolist(),
            "T_camera_color": self.T_camera_color.tolist(),
        }
