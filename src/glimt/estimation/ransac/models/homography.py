"""`glimt.find_homography`."""

import math
from typing import Any

import numpy as np

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import Model
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.lines import ON_A_LINE, is_collinear
from glimt.estimation.ransac.problem import Problem, checked_options, problem_of
from glimt.geometry import projective
from glimt.runtime.device import Device

HOMOGRAPHY = Model("homography")


def find_homography(
    source: Any,
    target: Any,
    *,
    threshold: float = 3.0,
    seed: int = 0,
    min_inliers: int = 8,
    max_iterations: int = 200_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find the 3 x 3 matrix that takes `source` points to `target` points, despite wrong pairs.

    It runs on the device: RANSAC with local refinement, and a last refinement in float64.

    Parameters
    ----------
    source, target : (N, 2) arrays
        Points ``(x, y)``, as `Matches.points` gives them. Pairs that are not finite are outliers.
    threshold : float
        How far from its target an inlier may land, in the targets' units.
    seed : int
        The same seed gives the same result.
    min_inliers : int
        Fewer distinct inliers are not `ok`. Use 4 to fit four corners that you trust.
    max_iterations : int
        The most hypotheses. The search stops sooner once it is 99.99% sure of a clean sample.
    device, stream : optional
        Where to run, as in `asarray`.

    Returns
    -------
    Estimate
        Its matrix maps ``(x, y, 1)``, and ends in 1. It is not `ok` if the inliers are too few,
        could be chance, or do not pin the matrix down.

    Examples
    --------
    >>> source = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> target = 2 * source + (30, 0)
    >>> target[:10] += 99
    >>> estimate = glimt.find_homography(source, target)
    >>> int(estimate.inliers.sum()), estimate.matrix[0].round(6) + 0
    (40, array([ 2.,  0., 30.]))
    """
    options = checked_options(threshold, seed, min_inliers, max_iterations, 4)
    with problem_of(
        HOMOGRAPHY, {"source": source, "target": target}, options, device, stream
    ) as problem:
        if reason := problem.solve() or _flaw_in_layout(problem):
            return problem.failure(reason)
        return problem.estimate(
            frames.homography_of(problem.fit, *frames.normalizing(problem.frame))
        )


def _flaw_in_layout(problem: Problem) -> str | None:
    """The inliers must pin the matrix down wherever the other sources land in view."""
    source, target, inliers = problem.sample()
    if is_collinear(target[inliers], 2 * problem.threshold):
        return ON_A_LINE
    # A point found twice is evidence once.
    cells = np.floor(target[inliers] / problem.threshold) @ [1, 1j]
    distinct = source[inliers][np.unique(cells, return_index=True)[1]]
    if len(distinct) <= 4:
        return None
    matrix = frames.model_of(problem.fit)[:, :3]
    landed = projective.project(matrix, source)
    in_view = inliers | ((landed >= target.min(axis=0)) & (landed <= target.max(axis=0))).all(
        axis=1
    )
    known, asked = (projective.jacobian(matrix, some) for some in (distinct, source[in_view]))
    _, strengths, directions = np.linalg.svd(known.reshape(-1, 9), full_matrices=False)
    # The ninth direction only scales the matrix.
    leverage = np.square(asked @ directions[:8].T / np.maximum(strengths[:8], 1e-12)).sum(
        axis=(1, 2)
    )
    variance = problem.rms_error**2 * len(distinct) / (2 * len(distinct) - 8)
    spread = math.sqrt(variance * np.percentile(leverage, 75)) * problem.options.threshold
    if spread > problem.options.threshold:
        return f"the pairs that agree leave it uncertain by {spread:.1f} where the others lie"
    return None
