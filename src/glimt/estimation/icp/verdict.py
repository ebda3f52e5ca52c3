"""Whether a pose at which ICP has settled can be trusted.

Settling proves little: ICP also settles in a wrong minimum, and anywhere along a wall. Both can
leave most pairs close, since a floor fits wherever it slides. So the tests look at each direction
of motion alone, through the pairs whose normals resist it.
"""

import math

import numpy as np

from glimt.estimation.icp.pairing import Matrix, Pairing, Sums
from glimt.runtime.copying import plain
from glimt.spatial.kdtree import search

# A spacing is the target's; a radius is the paired points' spread; a gap is the median residual.
_COINCIDENT_SPACINGS = 0.05
_LARGEST_GAP_SPACINGS, _LARGEST_GAP_RADII = 0.5, 0.02  # a gap must exceed both to be too large
_AGREEING_SPACINGS, _AGREEING_RADII = 2, 0.01
_WIDER_RADII = 0.15
# Right poses of real scans have 0.22 or more, and wrong ones up to 0.27. A rival decides there.
_LEAST_AGREEMENT, _CLEAR_AGREEMENT = 0.15, 0.33
_RIVAL_STEPS, _CLEARLY_BETTER = 20, 1.2
_CLOSE_GAPS, _NUDGE_GAPS = 3, 12
_MOST_KEPT = 0.6  # real scans keep at most 0.4, unrelated clouds 0.7 or more, a plane all
_SPACING_SAMPLE = 2048
_SPACING_RANK = 4  # the neighbour whose distance is the spacing; the first may be a duplicate

_LEFT_OPEN = "the shapes leave a motion open, as a plane, a tube or unrelated clouds do"


def doubt_about(pairing: Pairing, pose: Matrix, sums: Sums, to_planes: bool) -> str | None:
    """The reason not to trust `pose`, at which the pairs were last made; or None."""
    spacing = _spacing(pairing)
    if not to_planes and sums.rmse <= _COINCIDENT_SPACINGS * spacing:  # the very same points
        return _LEFT_OPEN if _is_singular(sums.hessian) else None
    planes = pairing.sums(sums.centroid, True)
    if _is_singular(planes.hessian):
        return _LEFT_OPEN
    gap = float(np.nanmedian(pairing.residuals.numpy()))
    if gap > max(_LARGEST_GAP_SPACINGS * spacing, _LARGEST_GAP_RADII * planes.radius):
        return f"the surfaces still lie {gap:.3g} apart (median), as in a wrong local minimum"
    if _slides(pairing, pose, planes, max(gap, 64 * rounding_error(pairing, planes))):
        return _LEFT_OPEN
    agreement = _least_agreement(pairing, pose, planes, spacing)
    if agreement < _LEAST_AGREEMENT:
        return (
            f"only {agreement:.0%} of the surfaces that face one direction agree, as in a wrong "
            "local minimum"
        )
    if agreement < _CLEAR_AGREEMENT:
        rival = _least_agreement(pairing, *_settled_with_more_reach(pairing, pose, planes), spacing)
        if rival > _CLEARLY_BETTER * agreement:
            return (
                "a pose nearby fits clearly better, so this is a local minimum: raise max_distance"
            )
    return None


def _settled_with_more_reach(pairing: Pairing, pose: Matrix, planes: Sums) -> tuple[Matrix, Sums]:
    reach = 2 * max(pairing.max_distance, _WIDER_RADII * planes.radius)
    for step in range(_RIVAL_STEPS + 1):
        pairing.pair_at(pose, reach)
        sums = pairing.sums(planes.centroid, True, "cauchy", reach / (2 + step))
        if step < _RIVAL_STEPS:
            pose = sums.motion(sums.best_twist()) @ pose
    return pose, sums


def _close_pairs(pairing: Pairing, planes: Sums, tolerance: float) -> Matrix:
    """How strongly the latest pairs within `tolerance` resist each motion."""
    return pairing.sums(planes.pivot, True, "tukey", tolerance).hessian_in(planes)


def _slides(pairing: Pairing, pose: Matrix, planes: Sums, gap: float) -> bool:
    """Noise in the normals hides a free motion from the Hessian, so try its weakest three."""
    settled = _close_pairs(pairing, planes, _CLOSE_GAPS * gap)
    for twist in np.linalg.eigh(planes.hessian)[1].T[:3]:
        nudged = np.zeros((6, 6))
        for sign in (1, -1):
            pairing.pair_at(planes.motion(sign * _NUDGE_GAPS * gap * twist) @ pose)
            nudged += _close_pairs(pairing, planes, _CLOSE_GAPS * gap) / 2
        if twist @ nudged @ twist >= _MOST_KEPT * (twist @ settled @ twist):
            return True
    return False


def _least_agreement(pairing: Pairing, pose: Matrix, planes: Sums, spacing: float) -> float:
    """The share of close pairs among those that resist a motion, for the worst motion."""
    # Surfaces that a small max_distance left unpaired get their say too.
    pairing.pair_at(pose, max(pairing.max_distance, _WIDER_RADII * planes.radius))
    whiten = np.linalg.inv(np.linalg.cholesky(pairing.sums(planes.pivot, True).hessian_in(planes)))
    tolerance = max(_AGREEING_SPACINGS * spacing, _AGREEING_RADII * planes.radius)
    return float(
        np.linalg.eigvalsh(whiten @ _close_pairs(pairing, planes, tolerance) @ whiten.T)[0]
    )


def rounding_error(pairing: Pairing, sums: Sums) -> float:
    """About how far the coordinates' type moves a point."""
    reach = float(np.linalg.norm(sums.centroid)) + sums.radius
    return float(np.finfo(pairing.source.dtype).eps) * reach


def _is_singular(hessian: Matrix) -> bool:
    strengths = np.linalg.eigvalsh(hessian)
    return bool(strengths[0] <= 1e-5 * strengths[-1])


def _spacing(pairing: Pairing) -> float:
    sample = pairing.target[:: max(len(pairing.target) // _SPACING_SAMPLE, 1)]
    queries = search.queries_of(pairing.tree, plain(sample))
    distances = search.nearest(pairing.tree, queries, _SPACING_RANK + 1, math.inf)[0].numpy()[:, -1]
    distances = distances[np.isfinite(distances)]
    return float(np.median(distances)) if distances.size else 0.0
