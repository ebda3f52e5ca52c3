"""The options of `bundle_adjust` that say what to minimize, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.terms import free_terms
from glimt.geometry.checks import mask_of
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.primitives.maths.losses import LOSSES
from glimt.runtime.interchange import plain_host, view_of
from glimt.util import arguments

Refine = Sequence[str] | Sequence[Sequence[str]]

_LOSSES = LOSSES[:3]


@dataclass(frozen=True, eq=False, kw_only=True)
class Objective:
    loss: int  # its place in LOSSES
    loss_scale: float
    is_free_term: NDArray[np.bool_]  # (cameras, TERMS)
    is_fixed_photo: NDArray[np.bool_]
    is_fixed_point: NDArray[np.bool_]
    positions: Floats  # (photos, 3), NaN where there is no prior
    position_sigma: Floats  # (photos, 3)


def checked_objective(
    model: Reconstruction,
    loss: str = "cauchy",
    loss_scale: float = 1.0,
    refine: Refine = ("focal", "k1"),
    fixed_photos: Any = (),
    fixed_points: Any = (),
    positions: Any = None,
    position_sigma: Any = None,
) -> Objective:
    photos, points = len(model.camera_of), len(model.points)
    positions, position_sigma = _priors(positions, position_sigma, photos)
    return Objective(
        loss=arguments.choice("loss", loss, _LOSSES),
        loss_scale=arguments.number("loss_scale", loss_scale, 1e-9, 1e9),
        is_free_term=free_terms(refine, model.cameras),
        is_fixed_photo=mask_of(
            "fixed_photos", () if fixed_photos is None else fixed_photos, photos
        ),
        is_fixed_point=mask_of(
            "fixed_points", () if fixed_points is None else fixed_points, points
        ),
        positions=positions,
        position_sigma=position_sigma,
    )


def _priors(positions: Any, sigma: Any, photos: int) -> tuple[Floats, Floats]:
    if (positions is None) != (sigma is None):
        raise ValueError(
            "positions and position_sigma go together: give the centres, and their standard "
            "deviation in the scene's unit"
        )
    if positions is None:
        return np.full((photos, 3), np.nan), np.ones((photos, 3))
    centers = plain_host(view_of(positions, "positions")).astype(np.float64)
    if centers.shape != (photos, 3):
        raise ValueError(f"positions has shape {centers.shape}; it must be ({photos}, 3)")
    if (is_huge := abs(centers) > 1e30).any():
        raise ValueError(f"positions holds {centers[is_huge][0]}: give NaN for what is unknown")
    spread = plain_host(view_of(sigma, "position_sigma")).astype(np.float64)
    if spread.shape == (3,) and photos == 3 and np.ptp(spread):
        raise ValueError(
            "position_sigma has 3 numbers, which could be for the axes or for the 3 photos: give "
            "it the shape (1, 3) or (3, 1)"
        )
    if spread.shape == (photos,):
        spread = spread[:, None]
    if spread.shape not in {(), (1,), (3,), (1, 3), (photos, 1), (photos, 3)}:
        raise ValueError(
            f"position_sigma has shape {spread.shape}; it must be one number, (3,), ({photos},) or "
            f"({photos}, 3)"
        )
    spread = np.broadcast_to(spread, centers.shape)
    if not (spread[~np.isnan(centers)] > 1e-30).all():
        raise ValueError("position_sigma must be above 0 wherever there is a position")
    return centers, spread
