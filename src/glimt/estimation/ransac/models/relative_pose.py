"""`glimt.find_relative_pose`, and the choice between a general motion, a plane and a rotation."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import (
    BLOCK,
    LEAST_EVIDENCE,
    Model,
    Ransac,
    Sets,
    Side,
    epipolar_results,
    fit_type,
)
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.lines import ON_A_LINE, is_collinear, is_line_and_chance
from glimt.estimation.ransac.problem import checked_options, problem_of
from glimt.geometry.camera import Camera, checked_camera
from glimt.runtime.array import Array
from glimt.runtime.device import Device

RELATIVE_POSE = Model("relative_pose", Side.RAY, Side.RAY)
KINDS: tuple[Literal["general", "planar", "rotation"], ...] = ("general", "planar", "rotation")
GENERAL, PLANAR, ROTATION = range(3)

_SAME_POSE = 0.03  # between the models' entries: about a degree of turn, or two of direction


class Choice(NamedTuple):
    """For each set of matches. The fits are the engine's records."""

    kinds: NDArray[np.intp]
    fits: np.ndarray  # with the evidence for them
    alternatives: np.ndarray  # a plane's homography gives two poses, and this is the second
    is_ambiguous: NDArray[np.bool_]  # whether that one fits as well


def search_relative_poses(ransac: Ransac, sets: Sets, iterations: int) -> tuple[Array, Array]:
    """Once `ransac` has run: `choose`'s arguments; `epipolar_results` splits the first."""
    results = Array.empty(ransac.device, (3 * len(sets.counts),), fit_type())
    fits, planes = ransac.search_epipolar(RELATIVE_POSE, sets, iterations, results)
    return results, ransac.search(RELATIVE_POSE, sets, 3 * BLOCK, rivals=fits, planes=planes)


def choose(results: Iterable[np.ndarray], from_plane: np.ndarray) -> Choice:
    """`from_plane` has, for each set, the two poses of its homography and then its rotation."""
    general, parallax, plane = results
    first, second, turned = from_plane[:, 0], from_plane[:, 1], from_plane[:, 2]
    is_flat = (plane["evidence"] >= LEAST_EVIDENCE) & (parallax["evidence"] < LEAST_EVIDENCE)
    is_flat &= 2 * plane["inliers"] > general["inliers"]
    # A homography has five more unknowns, which fit a little of the noise.
    only_turned = is_flat & (turned["inliers"] > 0) & (_score(turned) > 0.9 * _score(plane) - 3)

    leads = _score(first) >= _score(second)
    better, alternatives = np.where(leads, first, second), np.where(leads, second, first)
    # Noise alone parts the two poses' scores by about the mean loss times the root of the inliers.
    margin = 2 + 5 * better["loss"] / np.sqrt(np.maximum(better["inliers"], 1))
    is_planar = is_flat & ~only_turned & (_score(better) > _score(general) - margin)
    differ = abs(better["model"] - alternatives["model"]).max(axis=-1) > _SAME_POSE
    is_ambiguous = is_planar & differ & (alternatives["inliers"] > 0)
    is_ambiguous &= _score(alternatives) > _score(better) - margin

    fits = np.where(only_turned, turned, np.where(is_planar, better, general))
    for field in ("evidence", "distinct"):
        fits[field] = np.where(is_flat, np.maximum(plane[field], general[field]), general[field])
    return Choice(
        np.select([only_turned, is_planar], [ROTATION, PLANAR]), fits, alternatives, is_ambiguous
    )


def _score(fits: np.ndarray) -> np.ndarray:
    return np.asarray(fits["inliers"] - fits["loss"])


def find_relative_pose(
    source: Any,
    target: Any,
    camera: Camera,
    target_camera: Camera | None = None,
    *,
    threshold: float = 1.0,
    seed: int = 0,
    min_inliers: int = 15,
    max_iterations: int = 20_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find how a calibrated camera moved between two photos, despite wrong pairs.

    It runs on the device: the five-point algorithm in RANSAC with local refinement, and a last
    refinement in float64. A homography and a rotation are fitted too, to recognise those cases.

    Parameters
    ----------
    source, target : (N, 2) arrays
        Pixels ``(x, y)``, as `Matches.points` gives them. Pairs that are not finite are outliers.
    camera, target_camera : Camera
        Of the two photos, with any lens. By default they share one.
    threshold : float
        The largest Sampson error of an inlier, in pixels. Points behind a camera do not fit.
    min_inliers : int
        Fewer distinct inliers are not `ok`.
    seed, max_iterations, device, stream : optional
        As in `find_homography`.

    Returns
    -------
    Estimate
        Its matrix is the (4, 4) ``T_target_source``, with a translation of length 1. Its `kind` is
        "rotation" if there is no parallax: then the direction is unknown, and the translation is 0.
        For a "planar" scene two poses may fit, and `alternative` is then the second. It is not `ok`
        if the inliers are too few, could be chance, or lie on a line.

    Examples
    --------
    >>> camera = glimt.Camera(500, 500, 320, 240)
    >>> points = np.random.default_rng(0).uniform((-2, -2, 4), (2, 2, 9), (60, 3))
    >>> source, target = camera.project(points), camera.project(points - (0.5, 0, 0))
    >>> target[:10, 1] += 40
    >>> estimate = glimt.find_relative_pose(source, target, camera)
    >>> estimate.kind, int(estimate.inliers.sum()), estimate.matrix[:3, 3].round(6) + 0
    ('general', 50, array([-1.,  0.,  0.]))
    """
    options = checked_options(threshold, seed, min_inliers, max_iterations, 6)
    first = checked_camera("camera", camera)
    second = first if target_camera is None else checked_camera("target_camera", target_camera)
    points = {"source": source, "target": target}
    with problem_of(RELATIVE_POSE, points, options, device, stream, (first, second)) as problem:
        results, from_plane = search_relative_poses(
            problem.ransac, problem.sets, options.max_iterations
        )
        choice = choose(epipolar_results(problem.fetch(results)), from_plane.numpy())
        alternative = None
        if choice.is_ambiguous[0]:
            problem.polish(RELATIVE_POSE, choice.alternatives[0])
            alternative = frames.pose_of(problem.fit)
        problem.polish(RELATIVE_POSE, choice.fits[0])
        *sides, inliers = problem.sample()
        if inliers.sum() < min_inliers <= problem.usable:  # no sample of a line gives a pose
            inliers[:] = True
        width = 2 * problem.threshold
        is_line = any(is_collinear(side[inliers], width, centred=False) for side in sides)
        if is_line and problem.usable >= min_inliers:
            return problem.failure(ON_A_LINE)
        if reason := problem.objection(choice.fits[0]):
            return problem.failure(reason)
        if is_line_and_chance(
            sides[0], sides[1], inliers, width, problem.threshold, free_pairs=2, centred=False
        ):
            return problem.failure(ON_A_LINE)
        kind = KINDS[choice.kinds[0]]
        return problem.estimate(frames.pose_of(problem.fit), kind=kind, alternative=alternative)
