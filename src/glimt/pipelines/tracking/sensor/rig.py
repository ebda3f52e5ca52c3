"""The calibration between a sensor's depth camera and its colour camera."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.camera import Camera, camera_record, check_fits_image, resized_camera
from glimt.geometry.poses import Floats
from glimt.image.rgbd import check_same_view
from glimt.pipelines.tracking.sensor.alignment import Alignment
from glimt.pipelines.tracking.settings import Settings
from glimt.runtime.source import struct_type

_RIG = struct_type("pipelines/tracking/sensor/rig.h", "Rig")

Size = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Rig:
    """Each camera is in its own image's pixels."""

    color_camera: Camera
    depth_camera: Camera
    T_color_depth: Floats
    size: Size
    depth_size: Size
    alignment: Alignment | None = None  # that it was found from

    @property
    def is_registered(self) -> bool:
        same_view = resized_camera(self.color_camera, self.size, self.depth_size)
        return self.depth_camera == same_view and np.array_equal(self.T_color_depth, np.eye(4))

    def record(self) -> NDArray[np.void]:
        """As in rig.h."""
        color = camera_record(self.color_camera, np.float32, self.size)
        depth = camera_record(self.depth_camera, np.float32, self.depth_size)
        return np.array((color, depth, self.T_color_depth[:3].ravel(), self.is_registered), _RIG)

    def aligned(self, alignment: Alignment) -> "Rig":
        """This registered rig, with the colour camera that `alignment` describes."""
        camera, (zoom, x, y, parallax) = self.color_camera, alignment
        color_camera = dataclasses.replace(
            camera, fx=zoom * camera.fx, fy=zoom * camera.fy, cx=camera.cx + x, cy=camera.cy + y
        )
        offset = poses.from_parts(np.eye(3), np.array([parallax / color_camera.fx, 0, 0]))
        return dataclasses.replace(
            self, color_camera=color_camera, T_color_depth=offset, alignment=alignment
        )


def given_rig(settings: Settings, size: Size, depth_size: Size) -> Rig:
    camera, depth_camera, offset = settings.camera, settings.depth_camera, settings.T_color_depth
    if depth_camera is None:
        check_same_view(size, depth_size)
    check_fits_image(camera, *size)
    if depth_camera is None:
        depth_camera = resized_camera(camera, size, depth_size)
    else:
        try:
            check_fits_image(depth_camera, *depth_size)
        except ValueError as error:
            raise ValueError(f"depth_camera does not fit the depth image: {error}") from None
    return Rig(camera, depth_camera, np.eye(4) if offset is None else offset, size, depth_size)
