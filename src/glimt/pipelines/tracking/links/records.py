"""Links, the measured motions between frames, and the tests that they must pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.runtime.source import struct_type

LINK, MEASUREMENT, REQUEST = (
    struct_type("pipelines/tracking/links/link.h", name)
    for name in ("Link", "Measurement", "Request")
)
Links = NDArray[np.void]
Measurements = NDArray[np.void]
Flags = NDArray[np.bool_]

FEWEST_INLIERS = 12
_LEAST_CONTRAST = 4  # grey levels; a frame with less is dark or bare, and correlates with nothing
# Matches share errors that their number does not reduce: calibration, a rolling shutter, depth
# taken a moment after colour. So a link is uncertain by at least so many radians, and by this
# share of its length.
_LEAST_ERROR, _ERROR_PER_RADIAN = 3e-4, 0.01

_LOWER = np.zeros((6, 6), int)
_LOWER[np.tril_indices(6)] = range(21)
_SYMMETRIC = np.maximum(_LOWER, _LOWER.T)


def pass_for_tracking(found: Measurements) -> Flags:
    """Enough to follow a camera from one frame to the next, while things move in its view."""
    return _pass(found, inliers=FEWEST_INLIERS, overlap=0.05, conflict=0.4, correlation=0.5)


def pass_for_loops(found: Measurements) -> Flags:
    """Enough to recognise a place: to close a loop, or to relocalize."""
    return _pass(found, inliers=20, overlap=0.15, conflict=0.15, correlation=0.75)


def pass_by_shape(found: Measurements) -> Flags:
    """Enough to follow a camera by depth alone. What colour there is must not contradict it."""
    return (
        (found["link"]["strength"] > 0)
        & (found["overlap"] >= 0.3)
        & (found["conflict"] <= 0.15)
        & ((found["correlation"] >= 0.5) | (found["contrast"] < _LEAST_CONTRAST))
    )


def _pass(
    found: Measurements, *, inliers: int, overlap: float, conflict: float, correlation: float
) -> Flags:
    return (
        (found["inliers"] >= inliers)
        & (found["line_distance"] >= 1)
        & (found["overlap"] >= overlap)
        & (found["conflict"] <= conflict)
        & (found["correlation"] >= correlation)
    )


def rejection_reason(found: Any) -> str:
    """Why it does not pass for a loop."""
    inliers = int(found["inliers"])
    if inliers < FEWEST_INLIERS:
        return f"no view has {FEWEST_INLIERS} matches that fit one motion"
    if found["line_distance"] < 1:
        return f"its {inliers} best matches lie on a line"
    if pass_for_tracking(found):
        return f"its {inliers} best matches and the images leave doubt about the place"
    return f"its {inliers} best matches fit a motion that the images contradict"


def motions_of(links: Links) -> Floats:
    rows = links["motion"].reshape(*links.shape, 3, 4)
    return poses.from_parts(rows[..., :3], rows[..., 3])


def corrected_motions(links: Links, terms: Floats) -> Floats:
    """As they would have been measured with the sensor's errors taken out."""
    changes = links["sensitivity"].copy().view(np.float16).reshape(*links.shape, 6, len(terms))
    return poses.straightened(poses.from_twist(changes @ terms) @ motions_of(links))


def information_of(links: Links) -> Floats:
    return np.asarray(links["information"][..., _SYMMETRIC], np.float64)


def separations(motions: Floats, depth: Any) -> Floats:
    """How much motions change the view of a scene at this depth, in radians."""
    return np.asarray(poses.angles(motions) + poses.lengths(motions[..., :3, 3]) / depth)


def shared_variances(view_changes: Any, depths: Any) -> Floats:
    """(..., 6): what links' twists are uncertain by, however many matches they have."""
    angles = _LEAST_ERROR + _ERROR_PER_RADIAN * view_changes
    return np.asarray(np.array([angles, angles * depths]).T.repeat(3, axis=-1) ** 2)
