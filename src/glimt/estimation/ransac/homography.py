"""`glimt.find_homography`."""

import math
from typing import Any

import numpy as np

from glimt.estimation.ransac import verdict
from glimt.estimation.ransac.correspondences import (
    checked_pairs,
    hypotheses_needed,
    key_of,
    next_round,
)
from glimt.estimation.ransac.estimate import Estimate
from glimt.geometry import projective
from glimt.geometry.projective import Floats
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, round_up
from glimt.util import arguments

_SCORE = Kernel(
    "estimation/ransac/homography.c",
    "score_homographies",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "TILE": 4},
    cpu={"TILE": 32},
)
_REFINED = 6  # four noisy pairs give a rough matrix, so the best score need not refine best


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

    Hypotheses are made and scored on the device (RANSAC); the best are refined in float64.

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
    threshold = arguments.positive("threshold", threshold, 1e12)
    key = key_of(seed)
    min_inliers = arguments.integer("min_inliers", min_inliers, 4)
    max_iterations = arguments.integer("max_iterations", max_iterations, 1, 1 << 28)
    with Call(device, stream, source, target) as call:
        pairs = checked_pairs(source, target)
        usable = np.isfinite(pairs).all(axis=1)
        a, b = pairs[usable, :2], pairs[usable, 2:]
        inliers = np.zeros(len(pairs), bool)
        matrix, rmse = None, None
        if len(a) < min_inliers:
            reason: str | None = f"there are only {len(a)} pairs, and {min_inliers} are needed"
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # wild points are just outliers
                found = _search(call.device, a, b, threshold, key, max_iterations)
                reason = verdict.objection(found, a, b, threshold, min_inliers)
                errors = projective.squared_errors(found, a, b)
            if reason is None:
                inliers[usable] = within = errors <= threshold**2
                matrix, rmse = found / (found[2, 2] or 1), math.sqrt(errors[within].mean())
        flags = inliers if call.returns_numpy else Array.from_host(call.device, inliers)
        return Estimate(reason is None, matrix, flags, rmse, reason)


def _search(
    device: Device, source: Floats, target: Floats, threshold: float, key: int, most: int
) -> Floats:
    """The best matrix found; all zeros if no four pairs give one."""
    from_source, from_target = projective.normalizing(source), projective.normalizing(target)
    a, b = projective.project(from_source, source), projective.project(from_target, target)
    threshold *= from_target[0, 0]
    rows = np.full((4, round_up(len(a), device.traits.vector)), np.nan, np.float32)
    rows[:, : len(a)] = np.hstack([a, b]).T
    pairs = Array.from_host(device, rows)

    best, best_score, tried, needed = np.zeros((3, 3)), 0.0, 0, most
    while tried < needed:
        numbers = next_round(tried, most)
        for rough in _best_hypotheses(pairs, len(a), key, numbers, threshold):
            matrix, score = projective.refine(rough, a, b, threshold)
            if score > best_score:
                best, best_score = matrix, score
        tried, needed = numbers.stop, hypotheses_needed(best_score / len(a), 4, most)
    return np.asarray(np.linalg.inv(from_target) @ best @ from_source)


def _best_hypotheses(
    pairs: Array, count: int, seed: int, numbers: range, threshold: float
) -> Floats:
    kernel = _SCORE.on(pairs.device)
    made = round_up(len(numbers), kernel["TILE"])
    matrices, scores = Array.empty_together(
        pairs.device, ((made, 3, 3), np.float32), ((made,), np.int32)
    )
    sizes = count, pairs.shape[1], seed, numbers.start, min(threshold, 1e15) ** 2
    kernel((made // kernel["TILE"],), pairs, matrices, scores, *sizes).run()
    totals = scores.numpy()[: len(numbers)]
    ranks = -(totals.astype(np.int64) << 32) + np.arange(len(totals))  # ties go to the earlier
    chosen = np.sort(np.partition(ranks, min(_REFINED, len(ranks)) - 1)[:_REFINED]) & 0xFFFFFFFF
    return matrices[chosen[totals[chosen] > 0]].numpy().astype(np.float64)
