"""Keyframe selection: a video's frames, evenly spaced in image motion, and the sharpest nearby.

Motion is measured from an anchor frame, not from each frame to the next, so that a shaking hand
adds up to nothing. The median shift and the remainder, which is mostly parallax, are counted
apart, so that turning back cannot cancel moving on. Motion is in lengths of the longer side.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.features.matching.api import match
from glimt.features.sift.api import SIFT
from glimt.features.sift.results import Features
from glimt.geometry.poses import Floats
from glimt.runtime.device import Device

_SPACING = 0.04  # about 3 degrees of a walk round an object
_LEAST_SPACING = 0.002
_FEWEST_FRAMES = 30  # a short clip has its frames closer, to give so many
_SHARPNESS_SIDE, _FEATURES_SIDE = 1280, 640  # at most, in pixels
_FEATURES, _FEWEST_MATCHES = 400, 12
_PATIENCE = 4  # frames that match nothing, before they count as a new view
_WINDOW, _WIDE_WINDOW = (0.7, 1.3), (0.3, 2.0)  # in spacings from the last keyframe
_BLURRED = 0.6  # of the sharpness of the best frame in the wide window


class Measured(NamedTuple):
    """For each frame."""

    travel: NDArray[np.float64]  # the motion so far, which never falls
    sharpness: NDArray[np.float64]  # 0 for a frame that is of no use


def measure(frames: Iterable[NDArray[np.uint8]], device: Device) -> Measured:
    """`frames` are grey."""
    sift = SIFT(
        max_features=_FEATURES,
        first_octave=0,
        contrast_threshold=0.02,
        max_orientations=1,
        normalization="root",
        max_size=_FEATURES_SIDE,
        too_large="skip",
        device=device,
    )
    travels, sharpness = [], []
    anchor: Features | None = None
    at_anchor, furthest, unmatched = 0.0, np.zeros(2), 0
    for frame in frames:
        small = np.asarray(Image.fromarray(frame).reduce(-(-max(frame.shape) // _SHARPNESS_SIDE)))
        features = sift(small)
        is_useful = len(features) >= _FEWEST_MATCHES
        if is_useful and anchor is None:
            anchor = features
        elif is_useful and anchor is not None:
            motion = _motion(anchor, features, max(small.shape), device)
            unmatched = 0 if motion is not None else unmatched + 1
            if unmatched > _PATIENCE:
                motion, unmatched = np.array([_SPACING, 0]), 0
            if motion is not None:
                furthest = np.maximum(furthest, motion)
                if motion.sum() >= _SPACING:
                    anchor, at_anchor, furthest = features, at_anchor + furthest.sum(), np.zeros(2)
        travels.append(at_anchor + furthest.sum())
        sharpness.append(_sharpness(small) if is_useful else 0)
    return Measured(np.array(travels), np.array(sharpness, float))


def choose(measured: Measured) -> list[int]:
    """The keyframes' numbers."""
    useful = np.flatnonzero(measured.sharpness)
    if not len(useful):
        return [0][: len(measured.travel)]
    travel, sharpness = measured.travel[useful], measured.sharpness[useful]
    spacing = float(np.clip(np.ptp(travel) / _FEWEST_FRAMES, _LEAST_SPACING, _SPACING))

    def sharpest(after: float, window: tuple[float, float]) -> int:
        start, stop = np.searchsorted(travel, after + spacing * np.array(window))
        return int(start + sharpness[start : max(stop, start + 1)].argmax())

    wide = _WIDE_WINDOW[0], max(_WIDE_WINDOW[1], _SPACING / 3 / spacing)
    chosen, after = [], travel[0] - spacing
    while after + spacing * _WINDOW[0] <= travel[-1]:
        best, wider = sharpest(after, _WINDOW), sharpest(after, wide)
        chosen.append(wider if sharpness[best] < _BLURRED * sharpness[wider] else best)
        after = travel[chosen[-1]]
    return list(useful[chosen].tolist())


def _motion(anchor: Features, features: Features, side: int, device: Device) -> Floats | None:
    """The median shift, and how far from it most matches stay."""
    source, target = match(anchor, features, ratio=0.7, device=device).points(anchor, features)
    if len(source) < _FEWEST_MATCHES:
        return None
    shift = np.median(target - source, axis=0)
    rest = np.quantile(np.hypot(*(target - source - shift).T), 0.75)
    return np.array([np.hypot(*shift) / side, rest / side])


def _sharpness(gray: NDArray[Any]) -> float:
    """The lesser of the two axes' energies of second differences: blur has a direction."""
    levels = gray.astype(np.int16)
    across, down = np.diff(levels[::4], 2, axis=1), np.diff(levels[:, ::4], 2, axis=0)
    return float(min(np.square(each, dtype=np.int32).mean() for each in (across, down))) + 1e-6
