"""The options that decide what is stored, checked. A database records them by these names."""

from dataclasses import dataclass
from typing import Any

from glimt.io.colmap.model.cameras import MODELS
from glimt.util import arguments

MOST_FEATURES = 1 << 17


@dataclass(frozen=True, kw_only=True)
class PhotoSettings:
    max_features: int = 8192
    max_size: int = 6400
    contrast_threshold: float = 0.02
    camera_model: str = "SIMPLE_RADIAL"
    single_camera: bool = False

    def __post_init__(self) -> None:
        model = self.camera_model
        if not isinstance(model, str) or model.upper() not in MODELS:
            raise ValueError(f"camera_model={model!r} must be one of {', '.join(MODELS)}")
        vars(self).update(
            max_features=arguments.integer("max_features", self.max_features, 1, MOST_FEATURES),
            max_size=arguments.integer("max_size", self.max_size, 64, 1 << 15),
            contrast_threshold=arguments.number(
                "contrast_threshold", self.contrast_threshold, 0, 1
            ),
            camera_model=model.upper(),
            single_camera=bool(self.single_camera),
        )


@dataclass(frozen=True, kw_only=True)
class PairSettings:
    ratio: float = 0.8
    threshold: float = 4.0
    min_inliers: int = 15
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update(
            ratio=arguments.positive("ratio", self.ratio, 1),
            threshold=arguments.positive("threshold", self.threshold, 1000),
            min_inliers=arguments.integer("min_inliers", self.min_inliers, 8, MOST_FEATURES),
            seed=arguments.integer("seed", self.seed, 0, (1 << 31) - 1),
        )

    @property
    def of_ransac(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "min_inliers": self.min_inliers, "seed": self.seed}
