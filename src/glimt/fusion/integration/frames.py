"""What frames of one sensor share, checked once, as the struct of `frame.h`."""

import functools
import math
import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.pyramid import GAINS
from glimt.fusion.placement import Record
from glimt.geometry.camera import (
    Camera,
    camera_record,
    check_fits_image,
    checked_camera,
    resized_camera,
)
from glimt.geometry.poses import checked_pose_numbers
from glimt.image import rgbd
from glimt.runtime.interchange import View
from glimt.runtime.source import struct_type

HEADER = "fusion/integration/frame.h"
_SENSOR = struct_type(HEADER, "Sensor")
_MOST_PIXELS = 1 << 28
_SAME_PLACE = tuple(np.eye(4)[:3].ravel().tolist())
_SPACING = 4  # as in find_blocks.h
_WIDEST_STRIDE = 4
_FAR_OUTSIDE = 20  # times a limit of the depth's range


class Options(NamedTuple):
    """The arguments of `integrate`, as they were given."""

    camera: Any
    color_camera: Any
    T_color_depth: Any
    depth_scale: Any
    depth_range: Any


class Sensor(NamedTuple):
    record: Record
    has_lenses: int
    searched_rows: int
    checksum: int  # of the record


def sensor_of(
    depth: View, color: View | None, options: Options, lengths: tuple[float, float]
) -> Sensor:
    """`lengths` are the voxel size and the truncation distance."""
    if options.T_color_depth is not None:
        offset = checked_pose_numbers("T_color_depth", options.T_color_depth)
        options = options._replace(T_color_depth=offset)
    images = depth.shape[:2], None if color is None else (color.shape, color.dtype)
    try:
        return _remembered(*images, options, lengths)
    except TypeError:  # an option cannot be hashed, such as a list; or it is wrong, and fails again
        return _described(*images, options, lengths)


def _described(
    size: tuple[int, ...],
    picture: tuple[tuple[int, ...], np.dtype[Any]] | None,
    options: Options,
    lengths: tuple[float, float],
) -> Sensor:
    color_size = size if picture is None else picture[0][:2]
    if max(math.prod(size), math.prod(color_size)) > _MOST_PIXELS:
        raise ValueError(
            f"a frame of size {max(size, color_size)} has over {_MOST_PIXELS:,} pixels"
        )
    camera, color_camera = _cameras(options, size, color_size, picture is not None)
    scale = 1 if options.depth_scale is None else options.depth_scale
    scale = rgbd.checked_depth_scale("depth_scale", scale)
    nearest, furthest = rgbd.checked_depth_range("depth_range", options.depth_range)
    gain, channels = 0.0, 0
    if picture is not None:
        gain, channels = GAINS[picture[1].newbyteorder("=")], math.prod(picture[0][2:])
    offset = options.T_color_depth or _SAME_PLACE
    if (baseline := math.hypot(*offset[3::4])) > furthest:
        warnings.warn(
            f"T_color_depth puts the two cameras {baseline:g} m apart, which is beyond "
            "depth_range: give its translation in metres",
            stacklevel=5,
        )
    is_registered = (color_camera, color_size, offset) == (camera, size, _SAME_PLACE)
    # At the furthest depth, the rays that are searched lie half a block apart.
    spacing = _SPACING * lengths[0] * min(camera.fx, camera.fy) / furthest
    stride = min(max(int(spacing), 1), _WIDEST_STRIDE)
    both = camera_record(camera, "f4", size), camera_record(color_camera, "f4", color_size)
    metres = scale, nearest, furthest, *lengths
    record = np.array((*both, offset, *metres, gain, channels, is_registered, stride), _SENSOR)
    has_lenses = int(any(each["model"] for each in both))
    return Sensor(record, has_lenses, -(-size[0] // stride), zlib.crc32(record.tobytes()))


_remembered = functools.lru_cache(maxsize=64)(_described)


def warn_of_wrong_unit(depth: NDArray[Any], sensor: Sensor) -> None:
    """For a frame that adds nothing. That is no fault, unless it misses the range by far."""
    scale, nearest, furthest = (float(sensor.record[k]) for k in ("scale", "nearest", "furthest"))
    median = rgbd.median_depth(depth, scale) or nearest
    if not nearest / _FAR_OUTSIDE < median < furthest * _FAR_OUTSIDE:
        warnings.warn(
            f"a frame added nothing, since its median depth of {median:.4g} m lies far outside "
            "depth_range: check depth_scale, which is 0.001 for millimetres",
            stacklevel=4,
        )


def _cameras(
    options: Options, size: tuple[int, ...], color_size: tuple[int, ...], has_color: bool
) -> tuple[Camera, Camera]:
    """Those of the depth and of the colour, each in its own image's pixels."""
    camera, color_camera = checked_camera("camera", options.camera), options.color_camera
    if color_camera is not None:
        checked_camera("color_camera", color_camera)
    if color_camera is None or not has_color:
        rgbd.check_same_view(color_size, size)
        if _off_centre(camera, color_size) < _off_centre(camera, size):
            camera = resized_camera(camera, color_size, size)
        color_camera = resized_camera(camera, size, color_size)
    # Without their lenses, since pixels beyond where a lens folds back are merely unseen.
    for each, its_size in (camera, size), (color_camera, color_size):
        check_fits_image(Camera(each.fx, each.fy, each.cx, each.cy), *its_size)
    return camera, color_camera


def _off_centre(camera: Camera, size: tuple[int, ...]) -> float:
    return math.hypot(2 * camera.cx + 1 - size[1], 2 * camera.cy + 1 - size[0])
