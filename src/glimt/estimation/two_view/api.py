"""`glimt.verify_pairs`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.two_view import verification
from glimt.estimation.two_view.verification import TwoView
from glimt.features.matching.api import Matches
from glimt.features.matching.sets import joined, joined_descriptors
from glimt.features.sift.results import Features
from glimt.geometry.camera import Camera, checked_cameras
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.util.public import public


@public
class VerifiedPair(NamedTuple):
    """What `verify_pairs` gives for a pair. ``matches[estimate.inliers]`` are the verified ones.

    Attributes
    ----------
    matches : Matches
    estimate : Estimate
    """

    matches: Matches
    estimate: Estimate


def verify_pairs(
    features: Sequence[Features],
    pairs: Any,
    *,
    cameras: Camera | Sequence[Camera] | None = None,
    ratio: float | None = 0.8,
    cross_check: bool = True,
    max_distance: float | None = None,
    threshold: float = 4.0,
    min_inliers: int = 15,
    seed: int = 0,
    device: Device | str | None = None,
    stream: object = None,
) -> list[VerifiedPair]:
    """Match many pairs of photos and verify each by its geometry, as ``glimt colmap`` does.

    Hundreds of pairs share each launch. A pair's result is the same on every device, whatever
    other pairs share the call.

    Parameters
    ----------
    features : sequence of Features
        One for each photo. Those that `pairs` names must fit on the device together.
    pairs : (P, 2) integers
        The source and the target of each pair, as indices into `features`.
    cameras : Camera, or one for each photo, optional
        With them, each pair gets a relative pose, and lenses are allowed for.
    ratio, cross_check, max_distance : optional
        As in `match`.
    threshold : float
        The largest error of an inlier, in pixels.
    min_inliers : int
        Fewer inliers are not `ok`.
    seed, device, stream : optional
        As in `find_homography`.

    Returns
    -------
    list of VerifiedPair
        With cameras, an estimate's `matrix`, `kind` and `alternative` are as in
        `find_relative_pose`, and it is not `ok` unless the pose fits 95% of the inliers. Without,
        `matrix` is the fundamental matrix; or if a plane leaves that open, `kind` is "planar" and
        `matrix` is the homography. `homography` is set whenever the pair shows a plane.

    Examples
    --------
    >>> image = glimt.gaussian_blur(np.random.default_rng(0).random((200, 300), np.float32), 2)
    >>> sift = glimt.SIFT(contrast_threshold=0.005)
    >>> features = [sift(image[:, :260]), sift(image[:, 40:])]
    >>> ((matches, estimate),) = glimt.verify_pairs(features, [(0, 1)])
    >>> estimate.kind, round(estimate.matrix[0, 2]), len(matches[estimate.inliers]) > 50
    ('planar', -40, True)
    """
    features = list(features)
    for index, given in enumerate(features):
        if not isinstance(given, Features):
            raise TypeError(f"features[{index}] is a {type(given).__name__}; it must be Features")
    lenses = None if cameras is None else checked_cameras("cameras", cameras)
    if lenses is not None and len(lenses) == 1:
        lenses *= len(features)
    if lenses is not None and len(lenses) != len(features):
        raise ValueError(f"cameras has {len(lenses)} entries; give one, or {len(features)}")
    with Call(device, stream, *(given.descriptors for given in features)) as call:
        found = joined_descriptors(call.device, features, pairs)
        if found is None:
            return []
        points = {f"features[{i}].xy": view_of(features[i].xy, "xy") for i in found.used}
        for (name, view), i in zip(points.items(), found.used, strict=True):
            if view.shape != (len(features[i].descriptors), 2) or view.dtype != np.float32:
                raise ValueError(f"{name} must be float32, with an (x, y) for each descriptor")
        views = verification.verify_pairs(
            found.descriptors,
            joined(call.device, points)[0],
            found.ranges,
            cameras=None if lenses is None else [(lenses[i], lenses[j]) for i, j in found.pairs],
            ratio=ratio,
            cross_check=cross_check,
            max_distance=max_distance,
            threshold=threshold,
            min_inliers=min_inliers,
            seed=seed,
            with_distances=True,
        )
        masks = [_mask(view, cameras is not None) for view in views]
        columns: list[Any] = [[v.matches for v in views], [v.distances for v in views], masks]
        if not call.returns_numpy:
            columns = [_uploaded(call.device, column) for column in columns]
    return [
        VerifiedPair(Matches(indices, distances), _estimate(view, flags, cameras, min_inliers))
        for view, indices, distances, flags in zip(views, *columns, strict=True)
    ]


def _mask(view: TwoView, needs_pose: bool) -> np.ndarray:
    flags = np.zeros(len(view.matches), bool)
    if view.T_target_source is not None or not needs_pose:
        flags[np.searchsorted(view.matches[:, 0], view.inliers[:, 0])] = True
    return flags


def _uploaded(device: Device, parts: list[Any]) -> list[Any]:
    whole, ends = Array.from_host(device, np.concatenate(parts)), np.cumsum(list(map(len, parts)))
    return [whole[end - len(part) : end] for part, end in zip(parts, ends.tolist(), strict=True)]


def _estimate(view: TwoView, flags: Any, cameras: object, min_inliers: int) -> Estimate:
    if view.kind == "none":
        reason = f"no geometry fits {min_inliers} of the {len(view.matches)} matches beyond chance"
        return Estimate(False, None, flags, None, reason)
    if cameras is None:
        if view.F is None:
            return Estimate(True, view.H, flags, view.rmse, None, view.H, "planar")
        return Estimate(True, view.F, flags, view.rmse, None, view.H, "general")
    if view.T_target_source is None:
        reason = f"{len(view.inliers)} matches agree, but not with these cameras: check them"
        return Estimate(False, None, flags, None, reason, view.H)
    pose = view.T_target_source
    return Estimate(True, pose, flags, view.rmse, None, view.H, view.motion, view.alternative)
