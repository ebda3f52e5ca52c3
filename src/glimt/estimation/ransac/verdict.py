"""Whether a homography's inliers are evidence for it."""

import math

import numpy as np

from glimt.geometry import projective
from glimt.geometry.projective import Floats

_MOST_FALSE_ALARMS = 0.01
_LEAST_BREADTH = 2  # thresholds


def objection(
    matrix: Floats, source: Floats, target: Floats, threshold: float, min_inliers: int
) -> str | None:
    """The reason not to trust `matrix`, if there is one. The threshold is in the targets' units."""
    errors = projective.squared_errors(matrix, source, target)
    inliers = np.flatnonzero(errors <= threshold**2)
    distinct = inliers[_first_in_cell(target[inliers], threshold)]
    if len(distinct) < min_inliers:
        return f"only {len(distinct)} distinct pairs agree, and {min_inliers} are needed"
    if len(inliers) < len(source) and _could_be_chance(len(distinct), target, threshold):
        return f"{len(distinct)} distinct pairs of {len(source)} could agree by chance"
    if is_narrow(target[distinct], threshold):
        return "the pairs that agree lie along a line or in one spot"
    spread = _uncertainty(matrix, source, target, distinct, errors)
    if spread > threshold:
        return f"the pairs that agree leave it uncertain by {spread:.1f} where the others lie"
    return None


def _uncertainty(
    matrix: Floats, source: Floats, target: Floats, fitted: np.ndarray, errors: Floats
) -> float:
    """The standard error that the fit's own scatter implies, at the sources that land in view."""
    if len(fitted) <= 4:
        return 0
    from_source, from_target = projective.normalizing(source), projective.normalizing(target)
    scaled = from_target @ matrix @ np.linalg.inv(from_source)
    landed = projective.project(matrix, source)
    in_view = ((landed >= target.min(axis=0)) & (landed <= target.max(axis=0))).all(axis=1)
    in_view[fitted] = True
    points = projective.project(from_source, source)
    known, asked = (projective.jacobian(scaled, points[some]) for some in (fitted, in_view))
    _, strengths, directions = np.linalg.svd(known.reshape(-1, 9), full_matrices=False)
    # The ninth direction only scales the matrix.
    leverage = np.square(asked @ directions[:8].T / np.maximum(strengths[:8], 1e-12)).sum(
        axis=(1, 2)
    )
    variance = errors[fitted].sum() / (2 * len(fitted) - 8)
    return math.sqrt(variance * np.percentile(leverage, 75))


def _first_in_cell(points: Floats, size: float) -> np.ndarray:
    """A point found twice, or matched by many, is evidence once."""
    return np.unique(np.floor(points / size) @ [1, 1j], return_index=True)[1]


def _could_be_chance(agreeing: int, target: Floats, threshold: float) -> bool:
    """Would unrelated points be expected to give so many inliers, under any four pairs' matrix?"""
    count = len(target)
    low, high = np.percentile(target, [25, 75], axis=0)
    area = np.prod(np.maximum(2 * (high - low), threshold))
    chance = min(1.0, math.pi * threshold**2 / area)
    ways = math.log(count - 4) + _log_choose(count, agreeing) + _log_choose(agreeing, 4)
    return bool(ways + (agreeing - 4) * math.log(chance) > math.log(_MOST_FALSE_ALARMS))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def is_narrow(points: Floats, threshold: float) -> bool:
    """Judged by the standard deviation across the points' narrowest direction."""
    variance = np.linalg.eigvalsh(np.cov(points.T, bias=True))[0]
    return math.sqrt(max(0, variance)) < _LEAST_BREADTH * threshold
