"""What the mapper takes, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.geometry.reconstruction import Reconstruction

FocalSource = Literal["given", "exif", "guess"]


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchedScene:
    """Photos as they are stored, before any EXIF rotation. The first pixel's centre is (0, 0)."""

    # One for each camera.
    cameras: Sequence[Camera]
    sizes: Sequence[tuple[int, int]]  # (height, width)
    focal_source: Sequence[FocalSource]
    fixed: Sequence[bool]  # whether to keep all its terms

    # One for each photo.
    names: Sequence[str]
    camera_of: NDArray[np.int32]
    keypoints: Sequence[NDArray[np.float32]]  # (N, 2)

    # One for each verified pair.
    pairs: NDArray[np.int32]  # (P, 2) photos
    matches: Sequence[NDArray[np.int32]]  # (M, 2) inliers, into the two photos' keypoints


@dataclass(frozen=True, eq=False, kw_only=True)
class Mapping:
    models: list[Reconstruction]  # from the largest down, with names and sizes
    left_out: dict[str, str]  # from a photo's name to the reason
    failure: str | None  # why there is no model
    timings: dict[str, float]  # seconds, by stage
