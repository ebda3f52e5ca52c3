"""The tracker's options, checked."""

import math
from dataclasses import dataclass

from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats, checked_pose
from glimt.image.rgbd import checked_depth_range, checked_depth_scale
from glimt.util import arguments

DEPTH_NOISE, FEATURES, KEYFRAME_SPACING = 0.003, 1024, 0.15  # the defaults
MOST_FEATURES = 16384
_WIDEST_RIG = 2.0  # metres


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    camera: Camera
    depth_camera: Camera | None
    T_color_depth: Floats | None
    depth_scale: float | None
    depth_range: tuple[float, float]
    depth_noise: float
    max_features: int
    keyframe_spacing: float
    icp: bool
    align: bool
    self_calibrate: bool | None

    @property
    def is_calibrated(self) -> bool:
        """The caller has said how the two cameras differ."""
        return self.depth_camera is not None or self.T_color_depth is not None

    def __post_init__(self) -> None:
        _check_camera("camera", self.camera)
        if self.depth_camera is not None:
            _check_camera("depth_camera", self.depth_camera)
        if self.T_color_depth is not None:
            vars(self)["T_color_depth"] = _checked_offset(self.T_color_depth)
        if self.self_calibrate not in (None, True, False):
            raise ValueError(f"self_calibrate={self.self_calibrate!r} must be True, False or None")
        if self.depth_scale is not None:
            vars(self)["depth_scale"] = checked_depth_scale("depth_scale", self.depth_scale)
        vars(self).update(
            self_calibrate=None if self.self_calibrate is None else bool(self.self_calibrate),
            depth_range=checked_depth_range("depth_range", self.depth_range),
            depth_noise=arguments.number("depth_noise", self.depth_noise, 1e-5, 0.1),
            max_features=arguments.integer("max_features", self.max_features, 32, MOST_FEATURES),
            keyframe_spacing=arguments.number("keyframe_spacing", self.keyframe_spacing, 0, 1),
        )


def _check_camera(name: str, camera: object) -> None:
    if not isinstance(camera, Camera):
        raise TypeError(
            f"{name}={camera!r} must be a glimt.Camera(fx, fy, cx, cy); "
            "Camera.from_matrix takes a 3 x 3 matrix"
        )


def _checked_offset(given: object) -> Floats:
    offset = checked_pose("T_color_depth", given)
    if (baseline := math.hypot(*offset[:3, 3])) > _WIDEST_RIG:
        raise ValueError(
            f"T_color_depth puts the two cameras {baseline:g} m apart, and the limit is "
            f"{_WIDEST_RIG:g} m: give its translation in metres"
        )
    return offset
