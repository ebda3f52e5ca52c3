"""What is known of a recording's two cameras, from the caller and from the files of its folder."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from glimt.geometry.camera import Camera, checked_camera
from glimt.geometry.poses import Floats, checked_pose
from glimt.io import tables
from glimt.io.rgbd import calibration
from glimt.io.rgbd.calibration import Size
from glimt.io.rgbd.camera_files import find_camera_files, is_surely_camera_file, read_fields
from glimt.io.rgbd.trajectories import read_transform

Sample = Callable[[], tuple[Path, Size]]  # an image's name and size, which is read only if needed


class Sensor(NamedTuple):
    """As in `RGBDSequence`."""

    camera: Camera | None = None
    depth_scale: float | None = None
    depth_camera: Camera | None = None
    T_color_depth: Floats | None = None


def given_sensor(
    camera: Any, scale: float | None, depth_camera: Any, offset: Any, color: Sample, depth: Sample
) -> Sensor:
    """From `read_rgbd`'s arguments, which may be files."""
    if isinstance(camera, str | os.PathLike):
        camera, stored_scale = _from_file(Path(camera), None, color)
        scale = stored_scale if scale is None else scale
    if isinstance(depth_camera, str | os.PathLike):
        depth_camera, stored_scale = _from_file(Path(depth_camera), None, depth, is_depth=True)
        scale = stored_scale if scale is None else scale
    if isinstance(offset, str | os.PathLike):
        offset = read_transform(Path(offset))
    return Sensor(
        camera,
        scale,
        None if depth_camera is None else checked_camera("depth_camera", depth_camera),
        None if offset is None else checked_pose("T_color_depth", offset),
    )


def with_camera_file(given: Sensor, homes: list[Path], color: Sample) -> Sensor:
    """`given`, with the camera and the depth scale that it lacks from the likeliest file."""
    if given.camera is not None and given.depth_scale is not None:
        return given
    for source in (found for home in homes for found in find_camera_files(home)):
        try:
            camera, scale = _from_file(source, given.camera, color)
        except ValueError as error:
            if given.camera is None and is_surely_camera_file(source):
                raise
            warnings.warn(f"a camera file is not used: {error}", stacklevel=3)
        else:
            scale = scale if given.depth_scale is None else given.depth_scale
            return given._replace(camera=camera, depth_scale=scale)
    return given


def _from_file(
    source: Path, given: Camera | None, sample: Sample, *, is_depth: bool = False
) -> tuple[Camera, float | None]:
    """The file's camera unless one is given, and its depth scale."""
    if given is not None and source.suffix.lower() == ".txt":
        return given, None
    with tables.naming(source):
        fields = read_fields(source, is_depth=is_depth)
        scale = calibration.depth_scale_of(fields, source)
        if given is not None:
            return given, scale
        needs_size = calibration.needs_size(fields)
    image, size = sample() if needs_size else (None, None)
    with tables.naming(source):
        meant = calibration.size_of(fields)
        if size and meant and meant != size:
            raise ValueError(
                f"it is for {meant[1]}x{meant[0]} images, but {image} is {size[1]}x{size[0]}"
            )
        return calibration.camera_of(fields, source, size), scale
