"""Two images to verified matches."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.models.homography import HOMOGRAPHY, find_homography
from glimt.features.matching.api import match
from glimt.features.sift.api import SIFT
from glimt.features.sift.sources import note_unused_bits
from glimt.io.images.files import image_format, read_image, write_image
from glimt.pipelines.video_inputs import VideoOptions
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import asarray
from glimt.runtime.kernel import building
from glimt.util.files import check_output
from glimt.util.stopwatch import Stopwatch


@dataclass(frozen=True)
class MatchedPair:
    feature_counts: list[int]
    source: NDArray[np.float32]  # the matched points in the first image
    target: NDArray[np.float32]
    estimate: Estimate

    def verdict(self) -> str:
        estimate, matches = self.estimate, f"{len(self.source):,} matches"
        if not estimate.ok:
            return f"{matches}, but no homography: {estimate.reason}"
        inliers = estimate.inliers.sum()
        return f"{matches}; {inliers:,} fit one homography, to {estimate.rmse:.2f} px (RMS)"

    def drawn(self, images: list[Any]) -> Any:
        from glimt.draw.matches import draw_matches

        points, estimate = [self.source, self.target], self.estimate
        return draw_matches(images, points, estimate.inliers, self.verdict(), estimate.matrix)


def match_files(
    sources: list[tuple[Path, int]],
    video: VideoOptions,
    sift: SIFT,
    device: Device,
    stopwatch: Stopwatch,
    *,
    picture: Path | None = None,
    **options: Any,
) -> MatchedPair:
    """`sources` holds two files, each with a frame's number. `options` are `match_pair`'s."""
    paths = [path for path, _ in sources]
    if picture is not None:
        image_format(picture)
        check_output(picture, paths)
    video.check_used(paths)
    with stopwatch.stage("reading"):
        named = [(str(path), _read(path, frame, video, device)) for path, frame in sources]
    pair = match_pair(named, sift, device, stopwatch, **options)
    if picture is not None:
        with stopwatch.stage("drawing"):
            write_image(picture, pair.drawn([image for _, image in named]))
    return pair


def _read(path: Path, frame: int, video: VideoOptions, device: Device) -> Any:
    if video.is_video(path):
        ((_, picture),) = video.frames(path, range(frame, frame + 1), device)
        return picture
    if frame:
        raise ValueError(f"{path} is an image, so its number in --frames must be 0")
    image = read_image(path)
    return image.astype(np.float32, copy=False) if image.dtype.kind == "f" else image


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
    with building(HOMOGRAPHY.kernels(with_float64(device))):
        features = []
        for name, image in images:
            note_unused_bits(image, name)  # SIFT looks at host images only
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
