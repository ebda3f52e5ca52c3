"""`glimt.warp` and `glimt.remap`."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glimt.image.resample.options import WarpInterpolation, checked_size, image_layout, shape_of
from glimt.image.resample.warp.launch import MATRICES, ONE_MATRIX, TABLE, Mapping, warping
from glimt.image.resample.warp.matrices import checked_matrices, homographies
from glimt.primitives.pixels.border import Mode
from glimt.runtime.device import Device
from glimt.runtime.interchange import home_of, view_of
from glimt.runtime.layout import ChannelAxis, Layout
from glimt.runtime.operation import apply
from glimt.runtime.signatures import like_input


@like_input
def warp(
    image: Any,
    matrix: Any,
    *,
    size: tuple[int, int] | None = None,
    interpolation: WarpInterpolation = "linear",
    mode: Mode = "constant",
    cval: Any = 0,
    inverse: bool = False,
    alpha: bool = False,
    hole: float | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Apply an affine or perspective transform. It does not antialias: to shrink much, `resize`.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16 or float32. With ``"nearest"`` also bool or int32: masks and labels.
    matrix : 2x3 or 3x3 array_like, or a stack with one for each frame
        Takes a point ``(x, y, 1)`` of the image to the result. The first pixel's centre is (0, 0).
    size : (height, width), optional
        Of the result; by default the image's.
    interpolation : {"linear", "nearest", "cubic", "lanczos"}
    mode : {"constant", "nearest", "reflect", "mirror", "wrap"}
        How the image continues past its edges. With ``"constant"`` the edge blends into `cval`.
    cval : number, or one for each channel
        In every mode, also what lies beyond a horizon.
    inverse : bool
        The matrix takes the result to the image instead.
    alpha, hole : optional
        As in `resize`.
    dtype, channel_axis, out, device, stream : optional
        As in `correlate`.

    Examples
    --------
    >>> glimt.warp(np.array([[10, 20, 40]], np.uint8), [[1, 0, 0.5], [0, 1, 0]])
    array([[ 5, 15, 30]], dtype=uint8)
    """
    layout, matrices = image_layout(image, channel_axis), checked_matrices(matrix)
    source = layout.height, layout.width
    size = source if size is None else checked_size("size", size)
    records = homographies(matrices, bool(inverse), source, size)
    parameters = arrays = None
    if matrices.ndim == 3:
        _check_count("matrix", len(matrices), layout)
        mapping, arrays = (
            Mapping(MATRICES, for_each_image=True),
            {"matrices": records.view(np.float32)},
        )
    else:
        mapping, parameters = Mapping(ONE_MATRIX), {"matrix": records}
    options = layout, size, mapping, interpolation, mode, cval, alpha, hole
    return apply(
        warping, options, image, dtype, channel_axis, out, device, stream, parameters, arrays
    )


@like_input
def remap(
    image: Any,
    xy: Any,
    *,
    interpolation: WarpInterpolation = "linear",
    mode: Mode = "constant",
    cval: Any = 0,
    alpha: bool = False,
    hole: float | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Sample an image at given points. The other arguments are those of `warp`.

    Parameters
    ----------
    xy : (height, width, 2) array, or a stack with one for each frame
        Where in the image each pixel of the result comes from. It is taken as float32, and on a
        device must be that. NaN, infinity and values past 2**30 give `cval`, in every mode.

    Examples
    --------
    >>> glimt.remap(np.array([[10, 20]], np.uint8), [[[0.5, 0], [np.nan, 0]]], cval=99)
    array([[15, 99]], dtype=uint8)
    """
    layout, shape = image_layout(image, channel_axis), shape_of(xy, "xy")
    if len(shape) not in (3, 4) or shape[-1] != 2:
        raise ValueError(
            f"xy has shape {shape}; it must be (height, width, 2), or a stack of those with one "
            "for each frame: np.dstack([x, y]) joins two maps"
        )
    if len(shape) == 4:
        _check_count("xy", shape[0], layout)
    if home_of(xy) is None:
        with np.errstate(over="ignore"):
            xy = np.asarray(view_of(xy, "xy"), np.float32)
    elif not str(xy.dtype).endswith("float32"):  # in any library's words
        raise TypeError(f"xy is {xy.dtype}; on a device it must be float32")
    mapping = Mapping(TABLE, for_each_image=len(shape) == 4)
    options = layout, shape[-3:-1], mapping, interpolation, mode, cval, alpha, hole
    return apply(
        warping, options, image, dtype, channel_axis, out, device, stream, None, {"xy": xy}
    )


def _check_count(name: str, count: int, layout: Layout) -> None:
    if count != layout.frames:
        raise ValueError(
            f"{name} is a stack of {count}, but the image has {layout.frames} frame"
            f"{'s' * (layout.frames != 1)}; give one for each frame, or one for all"
        )
