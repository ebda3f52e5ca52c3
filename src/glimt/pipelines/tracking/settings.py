"""The tracker's options, checked."""

import math
from dataclasses import dataclass

from glimt.geometry.camera import Camera
from glimt.util import arguments

DEPTH_RANGE, DEPTH_NOISE, FEATURES, KEYFRAME_SPACING = (0.1, 6.0), 0.003, 1024, 0.15  # the defaults
MOST_FEATURES = 16384
VOXEL_SIZES = 1e-6, 1e3


@dataclass(frozen=True, kw_only=True)
class Settings:
    camera: Camera
    depth_scale: float | None
    depth_range: tuple[float, float]
    depth_noise: float
    max_features: int
    keyframe_spacing: float
    icp: bool
    align: bool

    def __post_init__(self) -> None:
        if not isinstance(self.camera, Camera):
            raise TypeError(
                f"camera={self.camera!r} must be a glimt.Camera(fx, fy, cx, cy); "
                "Camera.from_matrix takes a 3 x 3 matrix"
            )
        if self.depth_scale is not None:
            checked_depth_scale("depth_scale", self.depth_scale)
        vars(self).update(
            depth_range=checked_depth_range("depth_range", self.depth_range),
            depth_noise=arguments.number("depth_noise", self.depth_noise, 1e-5, 0.1),
            max_features=arguments.integer("max_features", self.max_features, 32, MOST_FEATURES),
            keyframe_spacing=arguments.number("keyframe_spacing", self.keyframe_spacing, 0, 1),
        )


def checked_depth_scale(name: str, scale: float) -> float:
    if arguments.positive(name, scale) > 1:
        raise ValueError(
            f"{name}={scale:g} must be in metres per unit: for {scale:g} units a metre, "
            f"give {1 / scale:g}"
        )
    return float(scale)


def checked_depth_range(name: str, limits: tuple[float, float]) -> tuple[float, float]:
    if not hasattr(limits, "__len__") or len(limits) != 2:
        raise ValueError(f"{name}={limits!r} must be the nearest and the furthest depth, in metres")
    near, far = (
        arguments.number(name, 1e4 if limit == math.inf else limit, 0, 1e4) for limit in limits
    )
    if near >= far:
        raise ValueError(f"{name}={limits!r} must give the nearest depth first")
    return max(near, 1e-3), far
