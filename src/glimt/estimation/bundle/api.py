"""`glimt.bundle_adjust` (Triggs et al. 2000; Agarwal et al. 2010)."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from glimt.estimation.bundle.alignment import prior_cost, similarity_to_priors
from glimt.estimation.bundle.objective import Refine, checked_objective
from glimt.estimation.bundle.reprojection import Reprojection
from glimt.estimation.bundle.schur.levenberg_marquardt import LEAST_DAMPING, Minimizer
from glimt.estimation.bundle.schur.solvers import inverse_diagonal
from glimt.estimation.bundle.schur.structure import REAL
from glimt.estimation.bundle.terms import TERMS
from glimt.geometry.checks import mask_of
from glimt.geometry.reconstruction import (
    Observations,
    Reconstruction,
    checked_reconstruction,
    errors_on_device,
    observations_on_device,
)
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.util import arguments
from glimt.util.public import public


@public
@dataclass(frozen=True, eq=False, kw_only=True)
class Adjustment:
    """The result of `bundle_adjust`.

    Attributes
    ----------
    reconstruction : Reconstruction
        With the same photos, points and observations, in the same order.
    initial_cost, cost : float
        Half the sum of the robust squared errors, in square pixels, and of the priors' squared
        errors, in standard deviations.
    iterations : int
        The steps tried.
    converged : bool
        Whether it stopped by `tolerance`.
    left_out : int
        The observations that took no part, since at the start their point was behind the camera or
        beyond what its lens sees.
    """

    reconstruction: Reconstruction
    initial_cost: float
    cost: float
    iterations: int
    converged: bool
    left_out: int = 0


def bundle_adjust(
    reconstruction: Reconstruction,
    *,
    loss: Literal["cauchy", "huber", "squared"] = "cauchy",
    loss_scale: float = 1.0,
    refine: Refine = ("focal", "k1"),
    fixed_photos: Any = (),
    fixed_points: Any = (),
    positions: Any = None,
    position_sigma: Any = None,
    max_iterations: int = 100,
    tolerance: float = 1e-6,
    device: Device | str | None = None,
) -> Adjustment:
    """Refine poses, points and cameras together, to lower the reprojection errors.

    What the fixed photos, fixed points and priors leave open of the scene's place, direction and
    scale stays about as it was.

    Parameters
    ----------
    reconstruction : Reconstruction
        It is not changed.
    loss : {"cauchy", "huber", "squared"}
    loss_scale : float
        The error in pixels beyond which an observation counts for less.
    refine : tuple of str, or one such tuple for each camera
        Any of ``"focal"``, ``"aspect"``, ``"center"``, ``"k1"`` to ``"k4"`` and ``"tangential"``.
        Only fisheyes take ``"k4"``, and only pinholes ``"tangential"``; the others pass it over.
    fixed_photos, fixed_points : indices or a boolean mask
        Those that stay exactly as they are. A fixed photo's camera is still refined.
    positions : (photos, 3), optional
        Priors on the cameras' centres; NaN where a coordinate is unknown. If no photo or point is
        fixed, the whole scene first moves to them by a similarity, so they may be in any frame.
    position_sigma : float, (3,), (photos,) or (photos, 3)
        Their standard deviations. An error of that size costs as much as one of a pixel.
    max_iterations : int
    tolerance : float
        Stop when a step lowers the cost by less than this share of it.
    device : Device or str, optional
        One without float64 hands the work to ``cpu``.

    Examples
    --------
    >>> camera = glimt.Camera(500, 500, 320, 240)
    >>> points = np.random.default_rng(0).uniform(-1, 1, (20, 3)) + (0, 0, 5)
    >>> start = np.eye(4)
    >>> start[:3, 3] = 0.1
    >>> model = glimt.Reconstruction(
    ...     cameras=[camera], camera_of=[0], T_camera_world=[start], points=points,
    ...     observed_photo=[0] * 20, observed_point=range(20), observed_xy=camera.project(points),
    ... )
    >>> result = glimt.bundle_adjust(model, refine=(), fixed_points=range(20))
    >>> result.converged, np.allclose(result.reconstruction.centers, 0)
    (True, True)
    """
    whole = checked_reconstruction("reconstruction", reconstruction)
    objective = checked_objective(
        whole, loss, loss_scale, refine, fixed_photos, fixed_points, positions, position_sigma
    )
    max_iterations = arguments.integer("max_iterations", max_iterations, 0)
    tolerance = arguments.number("tolerance", tolerance, 0, 1)
    chosen = with_float64(device)
    model, observed = _visible_part(whole, chosen)
    left_out = len(whole.observed_xy) - len(model.observed_xy)
    if not len(model.observed_xy) and np.isnan(objective.positions).all():
        return Adjustment(
            reconstruction=whole,
            initial_cost=0.0,
            cost=0.0,
            iterations=0,
            converged=not left_out,
            left_out=left_out,
        )
    gained = 0.0
    if max_iterations and (similarity := similarity_to_priors(model, objective)) is not None:
        gained = prior_cost(whole, objective)
        whole, model = whole.transformed(similarity), model.transformed(similarity)
        gained -= prior_cost(whole, objective)
    with chosen.scope():
        residual = Reprojection(model, observed, objective)
        found = Minimizer(residual).minimize(residual.first_state(), max_iterations, tolerance)
        return Adjustment(
            reconstruction=residual.model_at(found.state, whole),
            initial_cost=found.initial_cost + gained,
            cost=found.cost,
            iterations=found.iterations,
            converged=found.converged,
            left_out=left_out,
        )


def camera_deviations(
    reconstruction: Reconstruction,
    *,
    cameras: Any = None,
    device: Device | str | None = None,
    **options: Any,
) -> list[dict[str, float]]:
    """The marginal standard deviations of the refined terms, at an adjusted reconstruction.

    For each camera, a dict from the names in `TERMS`: ``cx`` and ``cy`` in pixels, ``focal`` and
    ``aspect`` as shares of their value. The pixels' noise is estimated from the cost. Each term
    takes one solve, so name the `cameras` of interest (indices or a mask) if there are hundreds.
    The `options` are those of `bundle_adjust`, from `loss` to `position_sigma`.
    """
    whole = checked_reconstruction("reconstruction", reconstruction)
    objective = checked_objective(whole, **options)
    chosen = with_float64(device)
    model, observed = _visible_part(whole, chosen)
    is_wanted = objective.is_free_term & mask_of("cameras", cameras, len(whole.cameras))[:, None]
    deviations = np.full(is_wanted.shape, math.inf)
    is_observed = np.zeros(len(whole.cameras), bool)
    is_observed[model.camera_of[np.bincount(model.observed_photo).nonzero()]] = True
    if (is_solved := is_wanted & is_observed[:, None]).any():
        with chosen.scope():
            residual = Reprojection(model, observed, objective)
            costs = Array.empty(chosen, (residual.cost_count,), REAL)
            residual.linearizing(residual.first_state(), costs).run()
            wanted = residual.layout.unknown_of_term[is_solved].tolist()
            variances = np.array(inverse_diagonal(residual.system, wanted, LEAST_DAMPING))
            free_points = np.count_nonzero(model.track_lengths[~objective.is_fixed_point])
            spare = 2 * len(model.observed_xy) - 3 * free_points - residual.system.unknowns.count
            if spare > 0:
                variances *= 2 * costs.numpy().sum() / spare
                deviations[is_solved] = np.sqrt(np.where(variances >= 0, variances, math.inf))
    return [
        {term: float(row[k]) for k, term in enumerate(TERMS) if wanted_terms[k]}
        for row, wanted_terms in zip(deviations, is_wanted, strict=True)
    ]


def _visible_part(model: Reconstruction, device: Device) -> tuple[Reconstruction, Observations]:
    """Without the observations whose camera cannot see their point."""
    with Call(device, None) as call:
        observed = observations_on_device(call, model)
        is_seen = call.to_host(errors_on_device(call, model, observed) < math.inf)
        if is_seen.all():
            return model, observed
        rows, names = np.flatnonzero(is_seen), ("observed_photo", "observed_point", "observed_xy")
        part = replace(model, **{name: getattr(model, name).take(rows, axis=0) for name in names})
        return part, observations_on_device(call, part)
