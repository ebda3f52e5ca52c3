"""An image to a file of features, and pictures of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from glimt.features.sift.api import SIFT
from glimt.features.sift.results import Features
from glimt.io.images.files import write_image
from glimt.runtime.device import Device
from glimt.util.stopwatch import Stopwatch


@dataclass(frozen=True)
class FeatureWriter:
    sift: SIFT
    device: Device
    stopwatch: Stopwatch
    timed: bool
    draws_keypoints: bool
    draws_scale_space: bool

    def paths(self, target: Path) -> list[Path | None]:
        """The features' file, and the two pictures beside it or None."""
        return [
            target,
            target.with_suffix(".keypoints.jpg") if self.draws_keypoints else None,
            target.with_suffix(".scale-space.jpg") if self.draws_scale_space else None,
        ]

    def write(self, image: NDArray[Any], target: Path, **gate: Any) -> Features:
        features = self.sift(image, timings=self.timed, **gate)
        for stage, seconds in (features.timings or {}).items():
            self.stopwatch.add(stage, seconds)
        _, keypoints, scale_space = self.paths(target)
        with self.stopwatch.stage("writing"):
            target.parent.mkdir(parents=True, exist_ok=True)
            features.save(target)
        if keypoints or scale_space:
            from glimt.draw.features import draw_keypoints, draw_scale_space

            with self.stopwatch.stage("drawing"):
                if keypoints:
                    caption = f"{len(features):,} features"
                    write_image(keypoints, draw_keypoints(image, features, caption))
                if scale_space:
                    sheet = draw_scale_space(self.sift.scale_space(image), self.device)
                    write_image(scale_space, sheet)
        return features
