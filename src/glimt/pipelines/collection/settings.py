"""The options that decide what is stored, checked."""

from dataclasses import dataclass

from glimt.util import arguments

MOST_FEATURES = 1 << 17


@dataclass(frozen=True, kw_only=True)
class PhotoSettings:
    max_features: int
    max_size: int
    contrast_threshold: float
    camera_model: str
    single_camera: bool

    def __post_init__(self) -> None:
        vars(self).update(
            max_features=arguments.integer("max_features", self.max_features, 1, MOST_FEATURES),
            max_size=arguments.integer("max_size", self.max_size, 64, 1 << 15),
            contrast_threshold=arguments.number(
                "contrast_threshold", self.contrast_threshold, 0, 1
            ),
            single_camera=bool(self.single_camera),
        )


@dataclass(frozen=True, kw_only=True)
class PairSettings:
    ratio: float
    threshold: float
    min_inliers: int
    seed: int

    def __post_init__(self) -> None:
        vars(self).update(
            ratio=arguments.positive("ratio", self.ratio, 1),
            threshold=arguments.positive("threshold", self.threshold, 1000),
            min_inliers=arguments.integer("min_inliers", self.min_inliers, 8, MOST_FEATURES),
            seed=arguments.integer("seed", self.seed, 0, (1 << 31) - 1),
        )
