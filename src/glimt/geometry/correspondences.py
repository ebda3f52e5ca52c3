"""The arguments that robust estimators of image geometry share."""

from typing import Any

import numpy as np

from glimt.geometry.projective import Floats
from glimt.primitives import arguments
from glimt.runtime.interchange import view_of

MOST_PAIRS = 1 << 24  # a score then fits an int32


def checked_pairs(source: Any, target: Any) -> Floats:
    """(N, 4): each source, and then its target."""
    views = view_of(source, "source"), view_of(target, "target")
    for name, view in zip(("source", "target"), views, strict=True):
        is_points = view.shape[1:] in ((2,), (1, 2))  # the second is OpenCV's habit
        if not (is_points or view.shape == (0,)) or len(view) > MOST_PAIRS:
            raise ValueError(
                f"{name} has shape {view.shape}; it must be (N, 2), N up to {MOST_PAIRS:,}"
            )
    if len(views[0]) != len(views[1]):
        raise ValueError(
            f"source has {len(views[0])} points and target {len(views[1])}; they must pair up"
        )
    return np.hstack([np.asarray(view, np.float64).reshape(-1, 2) for view in views])


def key_of(seed: int) -> int:
    """A user's seed, as sampling.h wants it."""
    return int(np.random.SeedSequence(arguments.integer("seed", seed, 0)).generate_state(1)[0])
