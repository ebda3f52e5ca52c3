"""`separable_filter` and `gaussian_blur`."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from glimt.filters.separable import Weights, separable_launches
from glimt.primitives import arguments, border
from glimt.primitives.layout import PIXEL_TYPES, ChannelAxis, layout_of
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of

LARGEST_RADIUS = 16384
_FLOAT32_MAX = float(np.finfo(np.float32).max)


def separable_filter(
    image: Any,
    weights_y: ArrayLike,
    weights_x: ArrayLike,
    *,
    mode: str = "nearest",
    cval: float = 0,
    anchor: tuple[int, int] | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Correlate with the outer product of two 1-D weights, in float32, rounding once.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16 or float32.
    weights_y, weights_x : 1-D array_like
        Applied down the columns and along the rows; up to 32,769 each.
    mode : {"nearest", "reflect", "mirror", "wrap", "constant"}
        How the image continues past its edges, as in SciPy.
    cval : float
        The pixels outside, for ``mode="constant"``.
    anchor : (row, column), optional
        The weights that lie on the output pixel; by default ``len // 2``.
    dtype : optional
        Of the result; by default `out`'s, else the image's. Integers round halves to even, then
        saturate.
    channel_axis : int, "auto" or None
        ``0`` for (C, H, W), ``1`` for (N, C, H, W), None for a grey batch (N, H, W).
    out : array, optional
        Receives the result, and is returned. It may be the input.
    device, stream : optional
        Where to run, as in `asarray`.

    Returns
    -------
    numpy.ndarray for host input, glimt.Array for device input

    Examples
    --------
    >>> ramp = np.array([[0, 10, 30, 60]], np.uint8)
    >>> glimt.separable_filter(ramp, [1], [-1, 0, 1], dtype=np.int16)
    array([[10, 30, 50, 30]], dtype=int16)
    """
    down, across = (
        _checked_weights("weights_y", weights_y),
        _checked_weights("weights_x", weights_x),
    )
    row, column = len(down) // 2, len(across) // 2
    if anchor is not None:
        row, column = arguments.pair("anchor", anchor)
        row = arguments.integer("anchor's row", row, 0, len(down) - 1)
        column = arguments.integer("anchor's column", column, 0, len(across) - 1)
    weights = Weights(down, across, (row, column))
    return _filter(image, weights, mode, cval, dtype, channel_axis, out, device, stream)


def gaussian_blur(
    image: Any,
    sigma: float | tuple[float, float],
    *,
    radius: int | tuple[int, int] | None = None,
    mode: str = "nearest",
    cval: float = 0,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Blur with a Gaussian. The other options are those of `separable_filter`.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16 or float32.
    sigma : float or (rows, columns)
        The standard deviation in pixels. 0 leaves an axis as it is.
    radius : int or (rows, columns), optional
        Where the weights end; by default ``int(4 * sigma + 0.5)``. At most 16,384.

    Examples
    --------
    >>> glimt.gaussian_blur(np.array([[0, 0, 100, 0, 0]], np.uint8), 1.0)
    array([[ 5, 24, 40, 24,  5]], dtype=uint8)
    """
    axes = zip(arguments.pair("sigma", sigma), arguments.pair("radius", radius), strict=True)
    down, across = (_checked_gaussian(*axis) for axis in axes)
    weights = Weights(down, across, (len(down) // 2, len(across) // 2))
    return _filter(image, weights, mode, cval, dtype, channel_axis, out, device, stream)


@functools.lru_cache(maxsize=256)
def gaussian_weights(sigma: float, radius: int) -> NDArray[np.float32]:
    if sigma < 1e-3:  # every weight but the centre's would be 0
        return np.ones(1, np.float32)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)


def _checked_gaussian(sigma: Any, radius: Any) -> NDArray[np.float32]:
    if radius is None:
        sigma = arguments.number("sigma", sigma, 0, LARGEST_RADIUS / 4)
        return gaussian_weights(sigma, int(4 * sigma + 0.5))
    radius = arguments.integer("radius", radius, 0, LARGEST_RADIUS)
    return gaussian_weights(arguments.number("sigma", sigma, 0), radius)


def _checked_weights(name: str, given: ArrayLike) -> NDArray[np.float32]:
    view = view_of(given, name)
    # A single row or column, as OpenCV makes them, is as good as a 1-D array.
    if view.size not in view.shape or not 1 <= view.size <= 2 * LARGEST_RADIUS + 1:
        raise ValueError(
            f"{name} has shape {view.shape}; it must be 1-D, with "
            f"1 to {2 * LARGEST_RADIUS + 1} values"
        )
    weights = np.asarray(view, np.float64).ravel()
    if not (np.abs(weights) <= _FLOAT32_MAX).all():
        raise ValueError(f"{name} holds NaN or a value beyond float32; weights must be finite")
    return weights.astype(np.float32)


def _filter(
    image: Any,
    weights: Weights,
    mode: str,
    cval: float,
    dtype: DTypeLike | None,
    channel_axis: ChannelAxis,
    out: Any,
    device: Device | str | None,
    stream: object,
) -> Any:
    mode_number = arguments.choice("mode", mode, border.MODES)
    if cval == cval:  # NaN is a fair way to mark what the border touches
        cval = arguments.number("cval", cval, -_FLOAT32_MAX, _FLOAT32_MAX)
    with Call(device, stream, image, out=out) as call:
        view = view_of(image, "image")
        frames, height, width, channels, *_ = layout_of(view.shape, channel_axis).as_interleaved()
        image_type = arguments.element_type("image", view.dtype, PIXEL_TYPES)
        result_type = call.out_type(image_type) if dtype is None else dtype
        result_type = arguments.element_type("the result's dtype", result_type, PIXEL_TYPES)
        source = call.input(view)
        target = call.output(view.shape, result_type)
        if target.size:
            rows = (frames, height, width * channels)
            launches = separable_launches(
                source.part(0, rows),
                target.part(0, rows),
                weights,
                width=width,
                channels=channels,
                mode=mode_number,
                cval=cval,
            )
            for launch in launches:
                launch.run()
        return call.result(target)
