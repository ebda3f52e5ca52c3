"""Fitting a picture, or boxes of it, to a size: stretched, letterboxed or cropped."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from glimt.image.resample.options import Size, checked_size
from glimt.image.resample.resize.taps import UNIT, stretches
from glimt.runtime.interchange import view_of
from glimt.runtime.layout import LONGEST_AXIS
from glimt.util import arguments

Fit = Literal["stretch", "pad", "crop"]
FITS = get_args(Fit)
_STRETCH, _PAD, _CROP = range(3)


def fit_matrix(
    source_size: tuple[int, int], size: tuple[int, int], fit: Fit = "stretch", *, boxes: Any = None
) -> NDArray[np.float64]:
    """The 3x3 matrix that takes points ``(x, y, 1)`` of a frame to `preprocess`'s result.

    Its inverse takes detections back. The first pixel's centre is (0, 0): from coordinates that
    count from that pixel's corner, as boxes do, subtract 0.5 first and add it again after.

    Parameters
    ----------
    source_size, size : (height, width)
    fit, boxes
        As in `preprocess`. With ``"stretch"`` it also describes `resize`.

    Returns
    -------
    (3, 3) float64 array, or (K, 3, 3) for K boxes

    Examples
    --------
    >>> glimt.fit_matrix((720, 1280), (640, 640), "pad").tolist()
    [[0.5, 0.0, -0.25], [0.0, 0.5, 139.75], [0.0, 0.0, 1.0]]
    """
    source, size = checked_size("source_size", source_size), checked_size("size", size)
    given = None if boxes is None else checked_boxes("boxes", boxes)
    along = fitted(source, size, arguments.choice("fit", fit, FITS), given)[:, ::-1]
    gain = along["count"] * float(UNIT) / along["length"]
    matrices = np.tile(np.eye(3), (len(along), 1, 1))
    matrices[:, [0, 1], [0, 1]] = gain
    matrices[:, :2, 2] = (0.5 - along["start"] / UNIT) * gain + along["offset"] - 0.5
    return matrices[0] if boxes is None else matrices


def checked_boxes(name: str, boxes: Any) -> NDArray[np.int64]:
    """(K, 4), in 65536ths of a pixel."""
    values = np.asarray(view_of(boxes, name), np.float64)
    values = values.reshape(0, 4) if values.shape == (0,) else values
    if values.ndim != 2 or values.shape[1] != 4:
        raise ValueError(f"{name} has shape {values.shape}; it must be (K, 4): x0, y0, x1, y1")
    is_near = abs(values) <= LONGEST_AXIS
    edges: NDArray[np.int64] = np.rint(np.where(is_near, values, 0) * UNIT).astype(np.int64)
    is_sound = is_near.all(axis=1) & (edges[:, 2:] > edges[:, :2]).all(axis=1)
    if not is_sound.all():
        index = int(np.argmin(is_sound))
        raise ValueError(
            f"{name}[{index}]={values[index].tolist()} must be x0, y0, x1, y1 with x0 < x1 and "
            f"y0 < y1, each at most {LONGEST_AXIS:,} in size"
        )
    return edges


def fitted(source: Size, size: Size, fit: int, boxes: NDArray[np.int64] | None) -> NDArray[np.void]:
    """The stretches for each box, or for the whole frame.

    The picture is resized to a whole number of pixels, at least 1, and centred. Where that leaves
    an odd number over, the bottom or the right has the extra one.
    """
    if boxes is None:
        boxes = np.array([[0, 0, source[1], source[0]]]) * UNIT
    start, length = boxes[:, 1::-1], boxes[:, :1:-1] - boxes[:, 1::-1]
    if fit == _STRETCH:
        return stretches(start, length, size, 0)
    gains = size / length
    gain = gains.min(axis=1) if fit == _PAD else gains.max(axis=1)
    count = np.rint(length * gain[:, None]).clip(1, 2 * LONGEST_AXIS)
    return stretches(start, length, count, np.trunc((size - count) / 2))
