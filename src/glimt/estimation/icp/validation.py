"""Whether the pose that ICP converged to can be trusted.

Convergence proves little: ICP also converges in a wrong local minimum, and anywhere along a wall.
Both can leave most pairs close, since a floor fits wherever it slides. So the tests look at each
direction of motion alone, through the point-to-plane Hessian, as in the stability analysis of
Gelfand, Ikemoto, Rusinkiewicz and Levoy (2003).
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
    if _is_degenerate(pairs, pose, planes, max(gap, 64 * rounding_error(pairs, planes))):
        return _UNCONSTRAINED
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
    whiten = np.linalg.inv(np.linalg.cholesky(pairs.sums(planes.pivot, True).hessian_in(planes)))
    tolerance = max(_AGREEING_SPACINGS * spacing, _AGREEING_RADII * planes.radius)
    return float(
        np.linalg.eigvalsh(whiten @ _hessian_within(pairs, planes, tolerance) @ whiten.T)[0]
    )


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
