"""Users' matrices as places.h's `Homography`.

All arithmetic is element by element, so every machine gets the same bits.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.poses import Floats
from glimt.image.resample.options import Size
from glimt.runtime.interchange import view_of
from glimt.runtime.source import struct_type

_PROBES = (np.arange(16) + 0.5) / 16  # along each side of a result that a horizon crosses
_SINGULAR_BELOW = 1e-14  # the determinant, over the sum of its terms' sizes


def homography_type() -> np.dtype[Any]:
    return struct_type("image/resample/warp/places.h", "Homography")


def checked_matrices(matrix: Any) -> Floats:
    """(3, 3) or (N, 3, 3)."""
    if hasattr(matrix, "inliers"):
        raise TypeError(f"matrix is an {type(matrix).__name__}; pass its .matrix")
    values = np.asarray(view_of(matrix, "matrix"), np.float64)
    if values.ndim not in (2, 3) or values.shape[-2:] not in ((2, 3), (3, 3)):
        raise ValueError(
            f"matrix has shape {values.shape}; it must be 2x3 or 3x3, or a stack of those with one "
            "for each frame"
        )
    if values.shape[-2] == 3:
        return values
    return np.concatenate([values, np.broadcast_to([0.0, 0, 1], (*values.shape[:-2], 1, 3))], -2)


def homographies(matrices: Floats, inverse: bool, source: Size, size: Size) -> NDArray[np.void]:
    """A record for each matrix. Unless `inverse`, they lead from the source to the result."""
    make = _homographies if matrices.ndim == 2 else _homographies.__wrapped__
    return make(matrices.tobytes(), inverse, source, size)


@functools.lru_cache(maxsize=64)
def _homographies(data: bytes, inverse: bool, source: Size, size: Size) -> NDArray[np.void]:
    given = np.frombuffer(data).reshape(-1, 3, 3)
    with np.errstate(all="ignore"):
        following, last = given[:, [1, 2, 0]], given[:, [2, 0, 1]]
        plus = following[..., [1, 2, 0]] * last[..., [2, 0, 1]]
        minus = following[..., [2, 0, 1]] * last[..., [1, 2, 0]]
        determinant = _sum_of_three(given[:, 0] * (plus - minus)[:, 0])
        terms = _sum_of_three(abs(given[:, 0]) * (abs(plus) + abs(minus))[:, 0])
        is_sound = abs(determinant) > _SINGULAR_BELOW * terms
    if not is_sound.all():
        index = int(np.argmin(is_sound))
        name = f"matrix[{index}]" if len(given) > 1 else "matrix"
        fault = "is singular" if np.isfinite(given[index]).all() else "is not finite"
        raise ValueError(f"{name}={given[index].tolist()} {fault}; it must have an inverse")
    backward = given if inverse else (plus - minus).transpose(0, 2, 1)
    return records_of(_facing_forward(backward, source, size), size)


def records_of(matrices: Floats, size: Size) -> NDArray[np.void]:
    """`high` lies on a grid so coarse that a row times any pixel of the result fits 24 bits."""
    largest = _sum_of_three(abs(matrices) * (size[1], size[0], 1))
    grid = np.ldexp(1.0, np.frexp(largest)[1] - 23)[..., None]
    high = np.rint(matrices / grid) * grid
    records = np.empty(len(matrices), homography_type())
    with np.errstate(over="ignore"):  # infinity gives `cval`
        for name, values in ("whole", matrices), ("high", high), ("low", matrices - high):
            records[name] = values.reshape(-1, 9)
    records["is_affine"] = (matrices[:, 2] == (0, 0, 1)).all(axis=1)
    return records


def _facing_forward(backward: Floats, source: Size, size: Size) -> Floats:
    """Scaled so that the third coordinate is at most 1 in size, and positive before the horizon.

    A matrix and its negative are the same homography. So where a horizon crosses the result, the
    near side is taken to be the one that shows more of the source.
    """
    along_x, along_y = backward[:, 2, 0] * (size[1] - 1), backward[:, 2, 1] * (size[0] - 1)
    centre, swing = backward[:, 2, 2] + (along_x + along_y) / 2, (abs(along_x) + abs(along_y)) / 2
    scale = np.copysign(abs(centre) + swing, centre)
    for index in np.flatnonzero(swing >= abs(centre)):
        m = backward[index, :, :, None, None]
        x, y, w = m[:, 0] * (_PROBES * size[1]) + m[:, 1] * (_PROBES[:, None] * size[0]) + m[:, 2]
        with np.errstate(all="ignore"):
            shows = (abs(x / w / source[1] - 0.5) < 0.5) & (abs(y / w / source[0] - 0.5) < 0.5)
        scale[index] = np.copysign(scale[index] or 1, np.sign(w[shows]).sum() or centre[index])
    return np.asarray(backward / scale[:, None, None])


def _sum_of_three(values: Floats) -> Floats:
    return np.asarray(values[..., 0] + values[..., 1] + values[..., 2])
