"""Whether the pose that ICP converged to can be trusted.

Convergence proves little: ICP also converges in a wrong local minimum, and anywhere along a wall.
Both can leave most pairs close, since a floor fits wherever it slides. So the tests look at each
direction of motion alone, through the point-to-plane Hessian, as in the stability analysis of
Gelfand, Ikemoto, Rusinkiewicz and Levoy (2003).

The noise in estimated normals resists every motion, and so lends a wrong pose a Hessian that looks
sound. That noise differs between the clouds, so it cancels in the cross Hessian, which takes one
normal from each. Where the source is too sparse for normals, other tests must be passed clearly.
benchmarks/icp.py measures the verdict on real pairs, some of which chose the limits.
"""

import math

import numpy as np

from glimt.estimation.icp.correspondences import Correspondences, Matrix, NormalEquations
from glimt.runtime.copying import plain
from glimt.spatial.kdtree import search

# Each length is in the unit that ends its name. SPACINGS: the distance between the target's points.
# RADII: the paired points' spread about their centroid. GAPS: the median residual.
_COINCIDENT_SPACINGS = 0.05
_LARGEST_GAP_SPACINGS, _LARGEST_GAP_RADII = 0.5, 0.02  # a gap must exceed both to be too large
_AGREEING_SPACINGS, _AGREEING_RADII = 2, 0.01
_WIDER_RADII = 0.15
# Right poses of real scans agree by 0.22 or more, and wrong ones by up to 0.27. Between these two
# limits ICP is run on with a wider search, and fails if that rival pose is clearly better.
_LEAST_AGREEMENT, _CLEAR_AGREEMENT = 0.15, 0.33
_RIVAL_STEPS, _CLEARLY_BETTER = 20, 1.2
# Along the worst motion, the cross Hessian of the matching pairs as a share of their plain Hessian,
# and of that of all pairs nearby.
_LEAST_CORRELATION, _LEAST_CONFIRMED = 0.5, 0.08
_MATCHING_SPACINGS, _MATCHING_RADII = 0.5, 0.02
_PARTNER_SPACINGS = 1.5  # a point further from its partner lies past the target's edge
# Without that confirmation, this share of the points nearby must match, within twice the radii.
_LEAST_MATCHING = 0.7
_CLOSE_GAPS, _PERTURBATION_GAPS = 3, 12
# The share of the Hessian, along a direction, that close pairs keep after a move in that direction.
# Real scans keep at most 0.4, unrelated clouds 0.7 or more, and a plane all of it.
_MOST_STIFFNESS_KEPT = 0.6
_SPACING_SAMPLE = 2048
_SPACING_RANK = 4  # the neighbour whose distance is the spacing; the first may be a duplicate

_UNCONSTRAINED = "the shapes leave a motion open, as a plane, a tube or unrelated clouds do"


def failure_reason(
    pairs: Correspondences, pose: Matrix, sums: NormalEquations, to_planes: bool
) -> str | None:
    """The reason not to trust `pose`, at which the pairs were last made; or None."""
    spacing = _spacing(pairs)
    if not to_planes and sums.rmse <= _COINCIDENT_SPACINGS * spacing:  # the very same points
        return _UNCONSTRAINED if _is_singular(sums.hessian) else None
    planes = pairs.sums(sums.centroid, True)
    if _is_singular(planes.hessian):
        return _UNCONSTRAINED
    gap = float(np.nanmedian(pairs.residuals.numpy()))
    if gap > max(_LARGEST_GAP_SPACINGS * spacing, _LARGEST_GAP_RADII * planes.radius):
        return f"the surfaces still lie {gap:.3g} apart (median), as in a wrong local minimum"
    pairs.update(pose, max(_AGREEING_SPACINGS * spacing, _WIDER_RADII * planes.radius))
    nearby = pairs.sums(planes.pivot, True)
    if not _do_normals_confirm(pairs, pose, nearby, *_tolerances(spacing, planes.radius)):
        if _is_degenerate(pairs, pose, planes, max(gap, 64 * rounding_error(pairs, planes))):
            return _UNCONSTRAINED
        tolerance, reach = _tolerances(spacing, 2 * planes.radius)
        pairs.update(pose, reach)
        share = pairs.sums(planes.pivot, True, "tukey", tolerance).weight / max(nearby.pairs, 1)
        if share < _LEAST_MATCHING:
            return (
                f"only {share:.0%} of the points near the target lie on it, and their normals do "
                "not confirm the pose, as in a wrong local minimum"
            )
    agreement = _least_agreement(pairs, pose, planes, spacing)
    if agreement < _LEAST_AGREEMENT:
        return (
            f"only {agreement:.0%} of the surfaces that face one direction agree, as in a wrong "
            "local minimum"
        )
    if agreement < _CLEAR_AGREEMENT:
        rival = _least_agreement(pairs, *_refit_with_wider_search(pairs, pose, planes), spacing)
        if rival > _CLEARLY_BETTER * agreement:
            return (
                "a pose nearby fits clearly better, so this is a local minimum: raise max_distance"
            )
    return None


def _tolerances(spacing: float, radius: float) -> tuple[float, float]:
    """How far a matching point may lie from its partner's plane, and from its partner."""
    tolerance = max(_MATCHING_SPACINGS * spacing, _MATCHING_RADII * radius)
    return tolerance, max(_PARTNER_SPACINGS * spacing, tolerance)


def _do_normals_confirm(
    pairs: Correspondences, pose: Matrix, nearby: NormalEquations, tolerance: float, reach: float
) -> bool:
    """Whether every motion is resisted by surfaces that both clouds have in the same place."""
    pairs.update(pose, reach)
    matching = _hessian_within(pairs, nearby, tolerance)
    if _is_singular(matching) or _is_singular(nearby.hessian):
        return False
    crossed = pairs.sums(nearby.pivot, True, "tukey", tolerance, pairs.source_normals())
    cross = crossed.hessian_in(nearby)
    is_correlated = _least_ratio(cross, matching) >= _LEAST_CORRELATION
    return is_correlated and _least_ratio(cross, nearby.hessian) >= _LEAST_CONFIRMED


def _least_ratio(part: Matrix, whole: Matrix) -> float:
    """The least, over all motions, of one Hessian's resistance over the other's."""
    whiten = np.linalg.inv(np.linalg.cholesky(whole))
    return float(np.linalg.eigvalsh(whiten @ part @ whiten.T)[0])


def _refit_with_wider_search(
    pairs: Correspondences, pose: Matrix, planes: NormalEquations
) -> tuple[Matrix, NormalEquations]:
    reach = 2 * max(pairs.max_distance, _WIDER_RADII * planes.radius)
    for step in range(_RIVAL_STEPS + 1):
        pairs.update(pose, reach)
        sums = pairs.sums(planes.centroid, True, "cauchy", reach / (2 + step))
        if step < _RIVAL_STEPS:
            pose = sums.motion(sums.solve()) @ pose
    return pose, sums


def _hessian_within(pairs: Correspondences, planes: NormalEquations, tolerance: float) -> Matrix:
    """The Hessian of the latest pairs within `tolerance`: how strongly they resist each motion."""
    return pairs.sums(planes.pivot, True, "tukey", tolerance).hessian_in(planes)


def _is_degenerate(
    pairs: Correspondences, pose: Matrix, planes: NormalEquations, gap: float
) -> bool:
    """Whether the pairs stay close when the source is moved along a weak direction.

    Noisy normals make the Hessian of a plane look regular, so its three weakest are tried.
    """
    pairs.update(pose)
    at_rest = _hessian_within(pairs, planes, _CLOSE_GAPS * gap)
    for twist in np.linalg.eigh(planes.hessian)[1].T[:3]:
        perturbed = np.zeros((6, 6))
        for sign in (1, -1):
            pairs.update(planes.motion(sign * _PERTURBATION_GAPS * gap * twist) @ pose)
            perturbed += _hessian_within(pairs, planes, _CLOSE_GAPS * gap) / 2
        if twist @ perturbed @ twist >= _MOST_STIFFNESS_KEPT * (twist @ at_rest @ twist):
            return True
    return False


def _least_agreement(
    pairs: Correspondences, pose: Matrix, planes: NormalEquations, spacing: float
) -> float:
    """The share of close pairs among those that resist a motion, for the worst motion."""
    # The search is widened, so that surfaces beyond a small max_distance count as disagreeing.
    pairs.update(pose, max(pairs.max_distance, _WIDER_RADII * planes.radius))
    whole = pairs.sums(planes.pivot, True).hessian_in(planes)
    tolerance = max(_AGREEING_SPACINGS * spacing, _AGREEING_RADII * planes.radius)
    return _least_ratio(_hessian_within(pairs, planes, tolerance), whole)


def rounding_error(pairs: Correspondences, sums: NormalEquations) -> float:
    """About how far the coordinates' type moves a point."""
    reach = float(np.linalg.norm(sums.centroid)) + sums.radius
    return float(np.finfo(pairs.source.dtype).eps) * reach


def _is_singular(hessian: Matrix) -> bool:
    eigenvalues = np.linalg.eigvalsh(hessian)
    return bool(eigenvalues[0] <= 1e-5 * eigenvalues[-1])


def _spacing(pairs: Correspondences) -> float:
    sample = pairs.target[:: max(len(pairs.target) // _SPACING_SAMPLE, 1)]
    queries = search.queries_of(pairs.tree, plain(sample))
    distances = search.nearest(pairs.tree, queries, _SPACING_RANK + 1, math.inf)[0].numpy()[:, -1]
    distances = distances[np.isfinite(distances)]
    return float(np.median(distances)) if distances.size else 0.0
