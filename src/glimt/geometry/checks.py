"""Checking the arrays that describe a scene: poses, coordinates, indices and masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.runtime.interchange import plain_host, view_of

Indices = NDArray[np.int32]
MOST_OBSERVATIONS = 1 << 29
_ROTATION_TOLERANCE = 1e-3  # poses from text files often have only four decimals


def checked_poses(name: str, given: Any) -> Floats:
    """(N, 4, 4) rigid motions, from those or from their first three rows."""
    values = as_floats(name, given)
    if values.shape == (0,):
        values = values.reshape(0, 4, 4)
    if values.shape[1:] == (3, 4):
        values = poses.from_parts(values[..., :3], values[..., 3])
    if values.shape[1:] != (4, 4):
        raise ValueError(f"{name} has shape {values.shape}; it must be (photos, 4, 4)")
    _require_finite(name, values)
    if not (is_rigid := are_rigid(values)).all():
        raise ValueError(
            f"{name}[{is_rigid.argmin()}] must be a rotation and a translation, with no scale or "
            "mirror, above a row of 0, 0, 0, 1"
        )
    return values


def finite_rows(name: str, given: Any, width: int) -> Floats:
    values = as_floats(name, given, MOST_OBSERVATIONS)
    if values.shape == (0,):
        values = values.reshape(0, width)
    if values.shape[1:] != (width,):
        raise ValueError(f"{name} has shape {values.shape}; it must be (N, {width})")
    _require_finite(name, values)
    return values


def checked_indices(name: str, given: Any, length: int, count: int) -> Indices:
    values = plain_host(view_of(given, name))
    if values.shape != (length,):
        raise ValueError(f"{name} has shape {values.shape}; it must be ({length},)")
    if length and values.dtype.kind not in "iu":
        raise TypeError(f"{name} is {values.dtype}; it must hold integers")
    if length and not 0 <= values.min() <= values.max() < count:
        row = ((values < 0) | (values >= count)).argmax()
        raise ValueError(f"{name}[{row}] is {values[row]}; it must be at least 0 and below {count}")
    return values.astype(np.int32, copy=False)


def mask_of(name: str, given: Any, count: int) -> NDArray[np.bool_]:
    """From a mask or from indices; None is all."""
    if given is None:
        return np.ones(count, bool)
    values = plain_host(view_of(sorted(given) if isinstance(given, set) else given, name))
    if values.dtype == bool:
        if values.shape != (count,):
            raise ValueError(f"{name} is a mask of shape {values.shape}; it must be ({count},)")
        return values
    mask = np.zeros(count, bool)
    mask[checked_indices(name, values.ravel(), values.size, count)] = True
    return mask


def as_floats(name: str, given: Any, most_rows: float = np.inf) -> Floats:
    view = view_of(given, name)
    if view.ndim and len(view) > most_rows:
        raise ValueError(f"{name} has {len(view):,} rows; the limit is {most_rows:,}")
    return plain_host(view).astype(np.float64, copy=False)


def are_rigid(matrices: Floats) -> NDArray[np.bool_]:
    rotations = matrices[..., :3, :3]
    skew = abs(rotations @ rotations.mT - np.eye(3)).max(axis=(-2, -1))
    last_row = abs(matrices[..., 3, :] - (0, 0, 0, 1)).max(axis=-1)
    is_proper = np.linalg.det(rotations) > 0
    return np.asarray((skew < _ROTATION_TOLERANCE) & (last_row < 1e-6) & is_proper)


def _require_finite(name: str, values: Floats) -> None:
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f"{name}[{row}] holds NaN or infinity: leave it out")
