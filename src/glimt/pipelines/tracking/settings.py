"""The tracker's options, checked."""

from dataclasses import dataclass

from glimt.geometry.camera import Camera
from glimt.image.rgbd import checked_depth_range, checked_depth_scale
from glimt.util import arguments

DEPTH_NOISE, FEATURES, KEYFRAME_SPACING = 0.003, 1024, 0.15  # the defaults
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
