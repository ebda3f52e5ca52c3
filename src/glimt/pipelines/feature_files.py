"""Images and video frames to files of features, and pictures of them."""

import functools
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.api import DEPTH_RANGE, SIFT
from glimt.features.sift.results import Features
from glimt.io.images.files import read_image, write_image
from glimt.pipelines.feature_inputs import PICTURE_SUFFIXES, Inputs
from glimt.pipelines.monitor import Monitor
from glimt.runtime.device import Device
from glimt.util.files import locked


class Gate(NamedTuple):
    """Where features may lie."""

    mask: Path | None = None
    depth_scale: float | None = None
    depth_range: tuple[float, float] = DEPTH_RANGE


class Extracted(NamedTuple):
    images: int
    features: int
    only_file: Path | None  # if there was one image


@dataclass(frozen=True)
class FeatureWriter:
    sift: SIFT
    device: Device
    monitor: Monitor
    draws_keypoints: bool
    draws_scale_space: bool

    def paths(self, target: Path) -> list[Path | None]:
        """The features' file, and the two pictures beside it or None."""
        keypoints, scale_space = map(target.with_suffix, PICTURE_SUFFIXES)
        return [
            target,
            keypoints if self.draws_keypoints else None,
            scale_space if self.draws_scale_space else None,
        ]

    def write(
        self, image: NDArray[Any], target: Path, claim: Callable[[], None], **gate: Any
    ) -> Features:
        """`claim` is called once the folder exists, before anything is written to it."""
        stopwatch = self.monitor.stopwatch
        features = self.sift(image, timings=self.monitor.timed, **gate)
        for stage, seconds in (features.timings or {}).items():
            stopwatch.add(stage, seconds)
        _, keypoints, scale_space = self.paths(target)
        with stopwatch.stage("writing"):
            target.parent.mkdir(parents=True, exist_ok=True)
            claim()
            features.save(target)
        if keypoints or scale_space:
            from glimt.draw.features import draw_keypoints, draw_scale_space

            with stopwatch.stage("drawing"):
                if keypoints:
                    caption = f"{len(features):,} features"
                    write_image(keypoints, draw_keypoints(image, features, caption))
                if scale_space:
                    sheet = draw_scale_space(self.sift.scale_space(image), self.device)
                    write_image(scale_space, sheet)
        return features


def extract_features(inputs: Inputs, gate: Gate, writer: FeatureWriter) -> Extracted:
    """An input that cannot be used is skipped, unless it is the only one."""
    with ExitStack() as stack:

        @functools.cache
        def claim() -> None:
            names = [target.name for target in inputs.targets]
            stack.enter_context(locked(inputs.targets[0].parent, names))

        return _extract(inputs, gate, writer, claim)


def _extract(
    inputs: Inputs, gate: Gate, writer: FeatureWriter, claim: Callable[[], None]
) -> Extracted:
    options = _sift_options(inputs, gate, writer.sift)
    protected = {p.resolve() for p in (*inputs.files, *inputs.depths, *filter(None, [gate.mask]))}
    _refuse_inputs([path for target in inputs.targets for path in writer.paths(target)], protected)

    monitor, images, features, only_file = writer.monitor, 0, 0, None
    # A video decodes as it is iterated.
    frames = monitor.stopwatch.waiting("reading", inputs.frames(writer.device))
    for frame in monitor.progress(frames, "Finding features", inputs.count):
        _refuse_inputs(writer.paths(frame.target), protected)  # a video's come up only now
        try:
            with monitor.stopwatch.stage("reading"):
                image = frame.read()
                depth = frame.depth and _read_depth(frame.depth, gate.depth_scale)
            found = writer.write(image, frame.target, claim, depth=depth, **options)
        except (ImportError, TypeError, ValueError) as error:
            reason = str(error) if frame.label in str(error) else f"{frame.label}: {error}"
            if len(inputs.files) == 1:
                raise ValueError(reason) from None
            monitor.skipped(reason if reason.startswith(frame.label) else f"a file: {reason}")
            continue
        if octaves := found.skipped_octaves:
            warnings.warn(f"{frame.label}: skipped the finest {octaves} octave(s)", stacklevel=2)
        images, features = images + 1, features + len(found)
        only_file = frame.target if images == 1 else None
    if inputs.depths and images and not features:
        hint = "check --depth-scale and --depth-range"
        warnings.warn(f"nothing passed the depth gate; {hint}", stacklevel=2)
    return Extracted(images, features, only_file)


def _sift_options(inputs: Inputs, gate: Gate, sift: SIFT) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if inputs.depths:
        options = {"depth_scale": gate.depth_scale, "depth_range": gate.depth_range}
        sample = _read_depth(inputs.depths[0], gate.depth_scale)
        blank = np.zeros((1, 1), np.uint8)
        sift(blank, depth=sample, **options)  # a wrong option fails once, not for each image
    elif gate.depth_scale is not None or gate.depth_range != DEPTH_RANGE:
        raise ValueError("--depth-scale and --depth-range need --depth")
    return {**options, "mask": gate.mask and _read_mask(gate.mask)}


def _refuse_inputs(outputs: list[Path | None], inputs: set[Path]) -> None:
    for path in filter(None, outputs):
        if path.resolve() in inputs:
            raise ValueError(f"{path} is also an input: choose another folder for the output")


def _read_mask(path: Path) -> Any:
    """Black or transparent hides."""
    is_lossy = path.suffix.lower() in (".jpg", ".jpeg")  # its black is not quite 0 near an edge
    pixels = read_image(path) > 127 if is_lossy else read_image(path) != 0
    if pixels.ndim == 2:
        return pixels
    has_alpha = pixels.shape[2] % 2 == 0
    return pixels[..., :-1].any(axis=2) & pixels[..., -1] if has_alpha else pixels.any(axis=2)


def _read_depth(path: Path, scale: float | None) -> Any:
    depth = read_image(path)
    if depth.ndim != 2:
        raise ValueError(f"{path} is a colour image; depth has one channel")
    if scale is None and depth.dtype.kind != "f":
        raise ValueError(f"{path} holds integers: give --depth-scale, such as 0.001 for mm")
    return depth
