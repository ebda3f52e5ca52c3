"""What the robust estimators share: their arguments, and how long they search."""

import math
from typing import Any

import numpy as np

from glimt.geometry.projective import Floats
from glimt.runtime.interchange import view_of
from glimt.util import arguments

MOST_PAIRS = 1 << 24  # a score then fits an int32
_FIRST_ROUND, _LARGEST_ROUND = 1024, 32768
_CONFIDENCE = 0.9999


def checked_pairs(source: Any, target: Any, width: int = 2) -> Floats:
    """(N, 2 * width): each source, and then its target."""
    views = view_of(source, "source"), view_of(target, "target")
    for name, view in zip(("source", "target"), views, strict=True):
        is_points = view.shape[1:] in ((width,), (1, width))  # the second is OpenCV's habit
        if not (is_points or view.shape == (0,)) or len(view) > MOST_PAIRS:
            raise ValueError(
                f"{name} has shape {view.shape}; it must be (N, {width}), N up to {MOST_PAIRS:,}"
            )
    if len(views[0]) != len(views[1]):
        raise ValueError(
            f"source has {len(views[0])} points and target {len(views[1])}; they must pair up"
        )
    return np.hstack([np.asarray(view, np.float64).reshape(-1, width) for view in views])


def key_of(seed: int) -> int:
    """A user's seed, as sampling.h wants it."""
    return int(np.random.SeedSequence(arguments.integer("seed", seed, 0)).generate_state(1)[0])


def next_round(tried: int, most: int) -> range:
    """The numbers of the hypotheses to try together."""
    return range(tried, min(tried + min(max(_FIRST_ROUND, 3 * tried), _LARGEST_ROUND), most))


def hypotheses_needed(inlier_share: float, sample_size: int, most: int) -> int:
    """To be all but sure of one sample of inliers alone."""
    clean_sample = min(inlier_share**sample_size, 0.5)
    if clean_sample <= 1e-12:
        return most
    return min(most, math.ceil(math.log(1 - _CONFIDENCE) / math.log1p(-clean_sample)))
