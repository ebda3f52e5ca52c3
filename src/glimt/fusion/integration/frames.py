"""A frame's arguments, checked, as the structs of `frame.h`."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.pyramid import GAINS
from glimt.fusion.blocks import grid_near
from glimt.geometry.camera import Camera, camera_record, check_fits_image, resized_camera
from glimt.geometry.poses import Floats
from glimt.image.rgbd import check_same_view
from glimt.runtime.interchange import View
from glimt.runtime.source import struct_type

HEADER = "fusion/integration/frame.h"
_SENSOR, _PLACEMENT = struct_type(HEADER, "Sensor"), struct_type(HEADER, "Placement")
_MOST_PIXELS = 1 << 30
_SAME_PLACE = tuple(np.eye(4)[:3].ravel().tolist())

Record = NDArray[np.void]


def sensor_record(
    depth: View,
    color: View | None,
    cameras: tuple[Camera, Camera | None],
    T_color_depth: Floats | None,  # noqa: N803
    lengths: tuple[float, ...],
) -> Record:
    """`lengths` are the struct's, from `scale` to `truncation`."""
    offset = _SAME_PLACE if T_color_depth is None else tuple(T_color_depth[:3].ravel().tolist())
    picture = None if color is None else (color.shape, color.dtype)
    return _sensor_record(depth.shape[:2], picture, *cameras, offset, lengths)


@functools.lru_cache(maxsize=64)
def _sensor_record(
    size: tuple[int, ...],
    picture: tuple[tuple[int, ...], np.dtype[Any]] | None,
    camera: Camera,
    color_camera: Camera | None,
    offset: tuple[float, ...],
    lengths: tuple[float, ...],
) -> Record:
    color_size = size if picture is None else picture[0][:2]
    if max(math.prod(size), math.prod(color_size)) > _MOST_PIXELS:
        raise ValueError(
            f"a frame of size {max(size, color_size)} has over {_MOST_PIXELS:,} pixels"
        )
    if color_camera is None or picture is None:
        check_same_view(color_size, size)
        if _off_centre(camera, color_size) < _off_centre(camera, size):
            camera = resized_camera(camera, color_size, size)
        color_camera = resized_camera(camera, size, color_size)
    check_fits_image(camera, *size)
    check_fits_image(color_camera, *color_size)
    gain, channels = 0.0, 0
    if picture is not None:
        gain, channels = GAINS[picture[1]], math.prod(picture[0][2:])
    is_registered = (color_camera, color_size, offset) == (camera, size, _SAME_PLACE)
    both = camera_record(camera, "f4", size), camera_record(color_camera, "f4", color_size)
    return np.array((*both, offset, *lengths, gain, channels, is_registered), _SENSOR)


def placement_record(T_world_camera: Floats, voxel_size: float) -> Record:  # noqa: N803
    origin, to_grid = grid_near(T_world_camera, voxel_size)
    to_camera = np.empty((3, 4))
    to_camera[:, :3] = T_world_camera[:3, :3].T * voxel_size
    to_camera[:, 3] = -(to_camera[:, :3] * to_grid[:3, 3]).sum(axis=1)
    return np.array((to_grid[:3].ravel(), to_camera.ravel(), origin), _PLACEMENT)


def _off_centre(camera: Camera, size: tuple[int, ...]) -> float:
    return math.hypot(2 * camera.cx + 1 - size[1], 2 * camera.cy + 1 - size[0])
