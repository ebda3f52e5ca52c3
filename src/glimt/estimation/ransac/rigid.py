"""`glimt.find_rigid`."""

import math
from typing import Any

import numpy as np

from glimt.estimation.ransac.correspondences import (
    checked_pairs,
    hypotheses_needed,
    key_of,
    next_round,
)
from glimt.estimation.ransac.estimate import Estimate
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, round_up
from glimt.util import arguments

SCORE_MOTIONS = Kernel(
    "estimation/ransac/rigid.c",
    "score_motions",
    gpu={"TEAM_X": 8, "TEAM_Y": 16, "TILE": 16},
    cpu={"TILE": 512},
)
_REFINED = 4  # three noisy pairs give a rough motion, so the best score need not refine best
_MOST_REFITS = 20
_MOST_FALSE_ALARMS = 1e-3
_SHUFFLED_PAIRS = 20_000
_ON_A_LINE = "the points lie on a line, which leaves the turn about it open"


def find_rigid(
    source: Any,
    target: Any,
    *,
    threshold: float,
    seed: int = 0,
    min_inliers: int = 6,
    max_iterations: int = 200_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find the rotation and translation that take `source` points to `target`, despite wrong pairs.

    Hypotheses are made and scored on the device (RANSAC); the best are refined in float64.

    Parameters
    ----------
    source, target : (N, 3) arrays
        Row i of one is paired with row i of the other. Pairs that are not finite are outliers.
    threshold : float
        How far from its target an inlier may land, in the points' units.
    seed : int
        The same seed gives the same result.
    min_inliers : int
        Fewer distinct inliers are not `ok`. Use 3 to fit three markers that you trust.
    max_iterations : int
        The most hypotheses. The search stops sooner once it is 99.99% sure of a clean sample.
    device, stream : optional
        Where to run, as in `asarray`.

    Returns
    -------
    Estimate
        Its matrix is the (4, 4) ``T_target_source``, never a mirror image. It is not `ok` if the
        inliers are too few, could be chance, or lie on a line.

    Examples
    --------
    >>> source = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    >>> target = source[:, [1, 2, 0]] + (0.5, 0, 2)
    >>> target[:10] *= 3
    >>> estimate = glimt.find_rigid(source, target, threshold=0.01)
    >>> int(estimate.inliers.sum()), estimate.matrix[0].round(6) + 0
    (40, array([0. , 1. , 0. , 0.5]))
    """
    threshold = arguments.number("threshold", threshold, 1e-100, 1e100)
    key = key_of(seed)
    min_inliers = arguments.integer("min_inliers", min_inliers, 3)
    max_iterations = arguments.integer("max_iterations", max_iterations, 1, 1 << 28)
    with Call(device, stream, source, target) as call:
        pairs = checked_pairs(source, target, 3)
        usable = np.isfinite(pairs).all(axis=1)
        a, b = pairs[usable, :3], pairs[usable, 3:]
        inliers = np.zeros(len(pairs), bool)
        matrix, rmse = None, None
        if len(a) < min_inliers:
            reason: str | None = f"there are only {len(a)} pairs, and {min_inliers} are needed"
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # wild points are just outliers
                found = _search(call.device, a, b, threshold, key, max_iterations)
                reason = _objection(found, a, b, threshold, min_inliers)
                if found is not None and reason is None:
                    errors = _squared_errors(found, a, b)
                    inliers[usable] = within = errors <= threshold**2
                    matrix, rmse = found, math.sqrt(errors[within].mean())
        flags = inliers if call.returns_numpy else Array.from_host(call.device, inliers)
        return Estimate(reason is None, matrix, flags, rmse, reason)


def _squared_errors(motion: Floats, source: Floats, target: Floats) -> Floats:
    gaps = poses.apply(motion, source) - target
    return np.asarray(np.vecdot(gaps, gaps))


def _search(
    device: Device, source: Floats, target: Floats, threshold: float, key: int, most: int
) -> Floats | None:
    # Centred and scaled, so that float32 serves for any origin and unit.
    a, b = (points - np.median(points, axis=0) for points in (source, target))
    unit = max(float(np.median(np.abs(a))), threshold)
    a, b, reach = a / unit, b / unit, threshold / unit
    rows = np.full((7, round_up(len(a), device.traits.vector)), np.nan, np.float32)
    rows[:3, : len(a)], rows[3:6, : len(a)], rows[6, : len(a)] = a.T, b.T, max(reach, 1e-5) ** 2
    pairs, count = Array.from_host(device, rows), Array.from_host(device, np.array([len(a)], "i4"))

    best, best_score, tried, needed = None, 0.0, 0, most
    while tried < needed:
        numbers = next_round(tried, most)
        for rough in _best_hypotheses(pairs, count, key, numbers):
            within = _squared_errors(rough, a, b) <= rows[6, 0]
            motion, score = _refit(within, source, target, threshold)
            if score > best_score:
                best, best_score = motion, score
        tried, needed = numbers.stop, hypotheses_needed(best_score / len(a), 3, most)
    return best


def _best_hypotheses(pairs: Array, count: Array, seed: int, numbers: range) -> Floats:
    kernel = SCORE_MOTIONS.on(pairs.device)
    made = round_up(len(numbers), kernel["TILE"])
    motions, scores = Array.empty_together(
        pairs.device, ((made, 3, 4), np.float32), ((made,), np.int32)
    )
    tiles = (made // kernel["TILE"],)
    kernel(tiles, pairs, count, motions, scores, *pairs.shape, 3, seed, numbers.start).run()
    totals = scores.numpy()[: len(numbers)]
    chosen = np.argsort(-totals, kind="stable")[:_REFINED]
    return motions[chosen[totals[chosen] > 0]].numpy().astype(np.float64)


def _refit(
    within: Any, source: Floats, target: Floats, threshold: float
) -> tuple[Floats | None, float]:
    """Least squares on the inliers until they stay the same. The score counts in pairs."""
    motion, score = None, 0.0
    for _ in range(_MOST_REFITS):
        if np.count_nonzero(within) < 3:
            break
        motion = poses.best_fit(source[within], target[within])
        shares = _squared_errors(motion, source, target) / threshold**2
        before, within = within, shares <= 1
        score = float((1 - shares[within]).sum())
        if np.array_equal(before, within):
            break
    return motion, score


def _objection(
    motion: Floats | None, source: Floats, target: Floats, threshold: float, min_inliers: int
) -> str | None:
    if motion is None:
        is_line = _is_line(source, 0) or _is_line(target, 0)
        return _ON_A_LINE if is_line else "no three pairs that span a triangle fit one motion"
    errors = _squared_errors(motion, source, target)
    within = errors <= threshold**2
    distinct = min(len(np.unique(points[within], axis=0)) for points in (source, target))
    if distinct < min_inliers:
        return f"only {distinct} distinct pairs fit one motion, and {min_inliers} are needed"
    if _is_line(source[within], math.sqrt(errors[within].mean())):
        return _ON_A_LINE
    if not within.all() and _could_be_chance(
        poses.apply(motion, source), target, distinct, threshold
    ):
        return f"{distinct} of {len(source)} pairs fit one motion, which could be chance"
    return None


def _is_line(points: Floats, noise: float) -> bool:
    """Whether they stray from one line by little more than noise, or only one of many does."""
    centred = points - points.mean(axis=0)
    if not np.abs(centred).max() < 1e150:
        return False
    for _ in range(2 if len(points) >= 8 else 1):
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        if variances[:2].sum() <= max(4 * noise**2, 1e-6 * variances[2]):
            return True
        centred = np.delete(centred, poses.lengths(centred @ axes[:, :2]).argmax(), axis=0)
        centred -= centred.mean(axis=0)
    return False


def _could_be_chance(moved: Floats, target: Floats, agreeing: int, threshold: float) -> bool:
    """Whether so many would be expected to fit some motion, were the pairs shuffled."""
    count = len(target)
    first, steps = np.random.default_rng(0).integers((0, 1), count, (_SHUFFLED_PAIRS, 2)).T
    gaps = poses.lengths(moved[first] - target[(first + steps) % count])
    # Too few may be near to count, so the nearest twentieth is taken to be spread over a surface.
    nearest = max(float(np.quantile(gaps, 0.05, method="lower")), threshold)
    chance = max(float(np.mean(gaps <= threshold)), 0.05 * (threshold / nearest) ** 2, 1e-300)
    ways = math.lgamma(count + 1) - math.lgamma(count - agreeing + 1) - math.lgamma(agreeing - 2)
    return ways + (agreeing - 3) * math.log(chance) > math.log(6 * _MOST_FALSE_ALARMS)
