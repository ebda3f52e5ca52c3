"""Two images to verified matches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.homography import find_homography
from glimt.features.matching.api import match
from glimt.features.sift.api import SIFT
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.stopwatch import Stopwatch


@dataclass(frozen=True)
class MatchedPair:
    feature_counts: list[int]
    source: NDArray[np.float32]  # the matched points in the first image
    target: NDArray[np.float32]
    estimate: Estimate


def match_pair(
    images: list[tuple[str, NDArray[Any]]],
    sift: SIFT,
    device: Device,
    stopwatch: Stopwatch,
    *,
    ratio: float = 0.8,
    cross_check: bool = True,
    threshold: float = 3.0,
    seed: int = 0,
) -> MatchedPair:
    """`images` holds two, each with the name that errors give it."""
    features = []
    for name, image in images:
        with stopwatch.stage("upload"):
            pixels = asarray(image, device=device)
        with stopwatch.stage("features"):
            try:
                features.append(sift(pixels))
            except (TypeError, ValueError) as error:
                raise type(error)(f"{name}: {error}") from None
    with stopwatch.stage("matching"):
        matches = match(*features, ratio=ratio, cross_check=cross_check)
    with stopwatch.stage("download"):
        source, target = (points.numpy() for points in matches.points(*features))
    with stopwatch.stage("homography"):
        estimate = find_homography(source, target, threshold=threshold, seed=seed, device=device)
    return MatchedPair([len(found) for found in features], source, target, estimate)
