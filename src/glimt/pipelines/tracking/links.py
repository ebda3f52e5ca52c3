"""Pairwise registration of a frame with every stored view: matching, RANSAC, ICP, verification.

All pairs share each launch, and their links come back in one download.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.engine import Ransac, Sets
from glimt.estimation.ransac.models.rigid import RIGID
from glimt.features.matching.pairs import match_pairs
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.views import Views
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel
from glimt.runtime.source import struct_type

LINK = struct_type("pipelines/tracking/link.h", "Link")
Links = NDArray[np.void]

FEWEST_INLIERS = 12
_MANY_INLIERS = 40  # a link that keeps so many was not pulled off its matches
_MATCH_ROWS = 8  # as in view.h
_MOTION = RIGID._replace(defines=(*RIGID.defines, ("HAS_TOLERANCES", 1)))
_RATIO = 0.85
_ICP_STEPS = 4

_STRANDS = {"STRANDS": 256}  # the same everywhere, since it fixes the order of the sums
_PER_LINK: dict[str, Any] = {"gpu": {"TEAM_X": 256, **_STRANDS}, "cpu": _STRANDS}
_PAIR_POINTS = Kernel("pipelines/tracking/pair_points.c", "pair_points", **_PER_LINK)
_REFIT = Kernel("pipelines/tracking/refit_motions.c", "refit_motions", **_PER_LINK)
_CHECK = Kernel("pipelines/tracking/check_links.c", "check_links", **_PER_LINK)

_LOWER = np.zeros((6, 6), int)
_LOWER[np.tril_indices(6)] = range(21)
_SYMMETRIC = np.maximum(_LOWER, _LOWER.T)


def measure_links(views: Views, slot: int, count: int, counts: NDArray[Any]) -> Links:
    """From every slot to this one. `counts` gives their features, or 0 to pass one over.

    Of a link with under `FEWEST_INLIERS`, only that count is defined.
    """
    links = _measured(views, slot, count, counts, _ICP_STEPS if views.settings.icp else 0)
    # With a badly calibrated camera, ICP can pull a motion so far that no match fits it any more.
    is_in_doubt = views.settings.icp and links["inliers"].max() < _MANY_INLIERS
    if is_in_doubt and counts.any() and not pass_for_tracking(links).any():
        return _measured(views, slot, count, counts, 0)
    return links


def _measured(views: Views, slot: int, count: int, counts: NDArray[Any], icp_steps: int) -> Links:
    device, pitch, pairs = views.device, views.capacity, len(counts)
    ranges = np.empty((pairs, 4), np.int32)
    ranges[:, :2] = slot * pitch, count
    ranges[:, 2], ranges[:, 3] = np.arange(0, pairs * pitch, pitch), counts
    indices, _, matched = match_pairs(views.descriptors, ranges, ratio=_RATIO)
    values, limits, links = Array.empty_together(
        device, ((pairs, _MATCH_ROWS, pitch), np.float32), ((pairs,), np.float32), ((pairs,), LINK)
    )
    noise, intrinsics = views.settings.depth_noise, views.intrinsics
    arrays = views.features, indices, matched, values, limits
    _PAIR_POINTS.on(device)((pairs,), *arrays, slot, indices.shape[1], pitch, noise).run()
    ransac = Ransac(device, 0, FEWEST_INLIERS)
    # Its 512 hypotheses hold a clean sample 99.97% of the time, if a quarter of the pairs fit.
    fits = ransac.rough_search(_MOTION, Sets(values, matched, limits))
    common: tuple[Any, ...] = views.cells, links, slot, pitch, FEWEST_INLIERS, *views.grid
    refit, check = _REFIT.on(device, SUMS=31), _CHECK.on(device, SUMS=21)
    ransac.launches += [
        refit((pairs,), values, matched, fits, *common, icp_steps, noise, intrinsics),
        check((pairs,), values, matched, *common, noise, intrinsics),
    ]
    ransac.run()
    return links.numpy()


def pass_for_tracking(links: Links) -> NDArray[np.bool_]:
    """Enough to follow a camera from one frame to the next, while things move in its view."""
    return _pass(links, inliers=FEWEST_INLIERS, overlap=0.05, conflict=0.4, correlation=0.5)


def pass_for_loops(links: Links) -> NDArray[np.bool_]:
    """Enough to recognise a place: to close a loop, or to relocalize."""
    return _pass(links, inliers=20, overlap=0.15, conflict=0.15, correlation=0.75)


def _pass(
    links: Links, *, inliers: int, overlap: float, conflict: float, correlation: float
) -> NDArray[np.bool_]:
    return (
        (links["inliers"] >= inliers)
        & (links["line_distance"] >= 1)
        & (links["overlap"] >= overlap)
        & (links["conflict"] <= conflict)
        & (links["correlation"] >= correlation)
    )


def rejection_reason(link: Any) -> str:
    """Why it does not pass for a loop."""
    inliers = int(link["inliers"])
    if inliers < FEWEST_INLIERS:
        return f"no view has {FEWEST_INLIERS} matches that fit one motion"
    if link["line_distance"] < 1:
        return f"its {inliers} best matches lie on a line"
    if pass_for_tracking(link):
        return f"its {inliers} best matches and the images leave doubt about the place"
    return f"its {inliers} best matches fit a motion that the images contradict"


def motions_of(links: Links) -> Floats:
    rows = links["motion"].reshape(*links.shape, 3, 4)
    return poses.from_parts(rows[..., :3], rows[..., 3])


def information_of(links: Links) -> Floats:
    return np.asarray(links["information"][..., _SYMMETRIC], np.float64)


def separations(motions: Floats, depth: Any) -> Floats:
    """How much motions change the view of a scene at this depth, in radians."""
    return np.asarray(poses.angles(motions) + poses.lengths(motions[..., :3, 3]) / depth)
