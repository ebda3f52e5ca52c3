"""Links, the measured motions between frames, as the host reads them. records.h has the layouts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.runtime.source import struct_type

LINK, MEASUREMENT, REQUEST, FITTED, COMPARISON, DERIVATIVES = (
    struct_type("pipelines/tracking/links/records.h", name)
    for name in ("Link", "Measurement", "Request", "Fitted", "Comparison", "Derivatives")
)
Links = NDArray[np.void]
Measurements = NDArray[np.void]
Flags = NDArray[np.bool_]

FEWEST_INLIERS = 12
# As in records.h, which explains them.
UNUSED, BY_MATCHES, WITH_ICP, BY_SHAPE = range(4)
REJECTED, FOR_TRACKING, FOR_LOOPS = range(3)
TOLERANCE, DRIFT = 0.02, 0.12
_LEAST_ERROR, _ERROR_PER_RADIAN = 3e-4, 0.01

_LOWER = np.zeros((6, 6), int)
_LOWER[np.tril_indices(6)] = range(21)
_SYMMETRIC = np.maximum(_LOWER, _LOWER.T)


class Candidate(NamedTuple):
    """A measurement's summary in plain numbers, which are far quicker to decide by than arrays."""

    rank: int
    verdict: int
    slot: int
    frame: int
    submap: int
    is_key: int
    inliers: int
    agreeing: int  # a bit for each rank
    anchors: int
    strength: float
    view_change: float


def rejection_reason(found: Any) -> str:
    """Why a measurement does not pass for a loop."""
    inliers = int(found["candidate"]["inliers"])
    if inliers < FEWEST_INLIERS:
        return f"no view has {FEWEST_INLIERS} matches that fit one motion"
    if found["comparison"]["line_distance"] < 1:
        return f"its {inliers} best matches lie on a line"
    if found["candidate"]["verdict"] == FOR_TRACKING:
        return f"its {inliers} best matches and the images leave doubt about the place"
    return f"its {inliers} best matches fit a motion that the images contradict"


def motions_of(links: Links) -> Floats:
    rows = links["motion"].reshape(*links.shape, 3, 4)
    return poses.from_parts(rows[..., :3], rows[..., 3])


def corrected_motions(links: Links, terms: Floats) -> Floats:
    """As they would have been measured with the sensor's errors taken out."""
    changes = links["sensitivity"].copy().view(np.float16).reshape(*links.shape, 6, len(terms))
    return poses.orthonormalized(poses.from_twist(changes @ terms) @ motions_of(links))


def information_of(links: Links) -> Floats:
    return np.asarray(links["information"][..., _SYMMETRIC], np.float64)


def separations(motions: Floats, depth: Any) -> Floats:
    """How much motions change the view of a scene at this depth, in radians."""
    return np.asarray(poses.angles(motions) + poses.lengths(motions[..., :3, 3]) / depth)


def shared_variances(view_changes: Any, depths: Any) -> Floats:
    """(..., 6): what links' twists are uncertain by, however many matches they have."""
    angles = _LEAST_ERROR + _ERROR_PER_RADIAN * view_changes
    return np.asarray(np.array([angles, angles * depths]).T.repeat(3, axis=-1) ** 2)
