"""`glimt.find_fundamental`."""

import math
from typing import Any

import numpy as np

from glimt.estimation.ransac import fitting, verdict
from glimt.estimation.ransac.correspondences import checked_pairs, key_of
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.fitting import DISTINCT, EVIDENCE, INLIERS, LEAST_EVIDENCE
from glimt.geometry import projective
from glimt.geometry.projective import Floats
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.kernel import round_up
from glimt.util import arguments

_FARTHEST = 1e4  # times the points' spread; beyond it, float32 cannot tell whether a pair fits


def find_fundamental(
    source: Any,
    target: Any,
    *,
    threshold: float = 3.0,
    seed: int = 0,
    min_inliers: int = 15,
    max_iterations: int = 100_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find the fundamental matrix of two views of a scene, despite wrong pairs.

    Hypotheses are made, scored and refined on the device (RANSAC). A homography is fitted too, to
    recognise flat scenes, and to find the matrix when most of the points lie on one plane.

    Parameters
    ----------
    source, target : (N, 2) arrays
        Points ``(x, y)``, as `Matches.points` gives them. Pairs that are not finite are outliers.
    threshold : float
        The largest Sampson error of an inlier: how far its two points must move, together, to fit.
    seed : int
        The same seed gives the same result.
    min_inliers : int
        Fewer distinct inliers are not `ok`.
    max_iterations : int
        The most samples of seven. The search stops sooner once it is 99.99% sure of a clean one.
    device, stream : optional
        Where to run, as in `asarray`.

    Returns
    -------
    Estimate
        Its matrix has rank 2 and length 1, and ``(*target, 1) @ matrix @ (*source, 1)`` is 0. It is
        not `ok` if the inliers are too few or could be chance, or if the scene is flat or the
        camera only turned. Then no one matrix is right, and `homography` is set instead.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> source = rng.uniform(0, 500, (60, 2))
    >>> target = source + rng.uniform(5, 90, (60, 1)) * (1, 0)  # a stereo pair
    >>> target[:10, 1] += rng.uniform(30, 99, 10)
    >>> int(glimt.find_fundamental(source, target).inliers.sum())
    50
    >>> flat = glimt.find_fundamental(source, source + (30, 0))
    >>> flat.ok, flat.homography[0].round(2) + 0
    (False, array([ 1.,  0., 30.]))
    """
    threshold = arguments.positive("threshold", threshold, 1e12)
    min_inliers = arguments.integer("min_inliers", min_inliers, 8)
    options = {
        "seed": key_of(seed),
        "min_inliers": min_inliers,
        "max_iterations": arguments.integer("max_iterations", max_iterations, 1, 1 << 28),
    }
    with Call(device, stream, source, target) as call:
        pairs = checked_pairs(source, target)
        usable = np.flatnonzero(np.isfinite(pairs).all(axis=1))
        inliers = np.zeros(len(pairs), bool)
        matrix, rmse, homography = None, None, None
        reason: str | None = f"there are only {len(usable)} pairs, and {min_inliers} are needed"
        if len(usable) >= min_inliers:
            with np.errstate(all="ignore"):  # wild points are just outliers
                weights, f, h, is_tame = _fit(call.device, pairs[usable], threshold, options)
                errors = sampson_errors(f, pairs[usable])
            within = is_tame & (errors <= threshold**2)
            reason, is_flat = _objection(weights, pairs[usable[within]], threshold, min_inliers)
            if reason is None:
                matrix, rmse, inliers[usable] = f, math.sqrt(errors[within].mean()), within
            elif is_flat:
                homography = h
        flags = inliers if call.returns_numpy else Array.from_host(call.device, inliers)
        return Estimate(reason is None, matrix, flags, rmse, reason, homography)


def sampson_errors(matrix: Floats, pairs: Floats) -> Floats:
    """Squared, for rows of a source and its target."""
    source, target = projective.homogeneous(pairs[:, :2]), projective.homogeneous(pairs[:, 2:])
    lines = source @ matrix.T
    gradient = np.hstack([lines[:, :2], target @ matrix[:, :2]])
    return np.asarray(np.square((lines * target).sum(axis=1)) / np.square(gradient).sum(axis=1))


def _fit(
    device: Device, pairs: Floats, threshold: float, options: dict[str, int]
) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """The weights, F and H, and which pairs were near enough to take part."""
    frames = projective.normalizing(pairs[:, :2]), projective.normalizing(pairs[:, 2:])
    centre = np.hstack([-frame[:2, 2] / frame[0, 0] for frame in frames])
    scale = min(frames[0][0, 0], frames[1][0, 0], 1 / threshold)
    scaled = (pairs - centre) * scale
    is_tame = (np.abs(scaled) < _FARTHEST).all(axis=1)
    rows = np.full((1, 4, round_up(len(pairs), device.traits.vector)), np.nan, np.float32)
    rows[0, :, : np.count_nonzero(is_tame)] = scaled[is_tame].T
    sizes = np.array([is_tame.sum()], np.int32), np.array([(threshold * scale) ** 2], np.float32)
    points = fitting.Points(*(Array.from_host(device, values) for values in (rows, *sizes)))
    found = Array.empty(device, fitting.weights_shape(1), np.float32)
    fitting.run(fitting.fitting(points, found, **options))
    weights = found.numpy().astype(np.float64)
    (f,), (h,) = fitting.matrices_of(weights, np.array([[*centre, scale]]))
    return weights[0], f, h, is_tame


def _objection(
    weights: Floats, inliers: Floats, threshold: float, min_inliers: int
) -> tuple[str | None, bool]:
    """The reason not to trust the matrix, if there is one, and whether that is a plane."""
    plane, epipolar, parallax = weights
    distinct = min(int(epipolar[DISTINCT]), len(inliers))
    if distinct >= min_inliers and (
        verdict.is_narrow(inliers[:, :2], threshold) or verdict.is_narrow(inliers[:, 2:], threshold)
    ):
        return "the pairs that agree lie along a line or in one spot", False
    is_large = plane[DISTINCT] >= min_inliers or 2 * plane[DISTINCT] > distinct >= min_inliers
    rests_on_plane = plane[EVIDENCE] >= LEAST_EVIDENCE > parallax[EVIDENCE]
    if rests_on_plane and is_large:
        return (
            f"a homography fits {plane[INLIERS]:.0f} pairs, and the rest could be chance: "
            "the scene is flat or the camera only turned"
        ), True
    if distinct < min_inliers:
        return f"only {distinct} distinct pairs agree, and {min_inliers} are needed", False
    if rests_on_plane or epipolar[EVIDENCE] < LEAST_EVIDENCE:
        return f"the {distinct} distinct pairs that agree could do so by chance", False
    return None, False
