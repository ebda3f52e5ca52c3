"""The linear filters that users call."""

import functools
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from glimt.image.filters.box.launches import SHORTEST_SUMMED_SIDE, box_launches, small_box_launches
from glimt.image.filters.correlation.launches import correlation_launches
from glimt.image.filters.separable import Weights, gaussian_weights, image_launches
from glimt.primitives.pixels.border import Border, Mode, checked_anchor, checked_border
from glimt.runtime.device import Device
from glimt.runtime.kernel import round_up
from glimt.runtime.layout import ChannelAxis
from glimt.runtime.operation import Operation, Values, apply, values_of
from glimt.runtime.signatures import like_input
from glimt.runtime.staging import ROW_PERIOD
from glimt.util import arguments

LARGEST_RADIUS = 16384
LONGEST_WEIGHTS = 2 * LARGEST_RADIUS + 1
_LONGEST_SMALL_BOX = 33  # larger ones are summed in another order, so the bytes depend on this
_BOX_COST = 0.5  # like the other costs here, for bytes: wider pixels add more to a GPU's copies


@like_input
def correlate(
    image: Any,
    weights: ArrayLike,
    *,
    mode: Mode = "nearest",
    cval: float = 0,
    anchor: tuple[int, int] | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The sum of ``weights[k] * image[p + k - anchor]``, in float32, rounded once.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16 or float32.
    weights : 2-D array_like
        Of any shape, up to 4,194,304 values.
    mode : {"nearest", "reflect", "mirror", "wrap", "constant"}
        How the image continues past its edges, as in SciPy.
    cval : float
        The pixels outside, for ``mode="constant"``.
    anchor : (row, column), optional
        The weight that lies on the output pixel; by default ``shape // 2``.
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
    >>> glimt.correlate(np.array([[0, 0, 1, 0, 0]], np.uint8), [[1, 2, 3]]).tolist()
    [[0, 3, 2, 1, 0]]
    """
    options = values_of(weights, "weights"), anchor, False, mode, cval
    return apply(_correlation, options, image, dtype, channel_axis, out, device, stream)


@like_input
def convolve(
    image: Any,
    weights: ArrayLike,
    *,
    mode: Mode = "nearest",
    cval: float = 0,
    anchor: tuple[int, int] | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The sum of ``weights[k] * image[p - k + anchor]``. The arguments are those of `correlate`.

    Examples
    --------
    >>> glimt.convolve(np.array([[0, 0, 1, 0, 0]], np.uint8), [[1, 2, 3]]).tolist()
    [[0, 1, 2, 3, 0]]
    """
    options = values_of(weights, "weights"), anchor, True, mode, cval
    return apply(_correlation, options, image, dtype, channel_axis, out, device, stream)


@like_input
def separable_filter(
    image: Any,
    weights_y: ArrayLike,
    weights_x: ArrayLike,
    *,
    mode: Mode = "nearest",
    cval: float = 0,
    anchor: tuple[int, int] | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """`correlate` with the outer product of two 1-D weights, for the price of their sum.

    Parameters
    ----------
    weights_y, weights_x : 1-D array_like
        Applied down the columns and along the rows; up to 32,769 each.

    Examples
    --------
    >>> ramp = np.array([[0, 10, 30, 60]], np.uint8)
    >>> glimt.separable_filter(ramp, [1], [-1, 0, 1], dtype=np.int16)
    array([[10, 30, 50, 30]], dtype=int16)
    """
    options = (
        values_of(weights_y, "weights_y"),
        values_of(weights_x, "weights_x"),
        anchor,
        mode,
        cval,
    )
    return apply(_separable_filter, options, image, dtype, channel_axis, out, device, stream)


@like_input
def gaussian_blur(
    image: Any,
    sigma: float | tuple[float, float],
    *,
    radius: int | tuple[int, int] | None = None,
    mode: Mode = "nearest",
    cval: float = 0,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Blur with a Gaussian. The other arguments are those of `correlate`.

    Parameters
    ----------
    sigma : float or (rows, columns)
        The standard deviation in pixels. 0 leaves an axis as it is.
    radius : int or (rows, columns), optional
        Where the weights end; by default ``int(4 * sigma + 0.5)``. At most 16,384.

    Examples
    --------
    >>> glimt.gaussian_blur(np.array([[0, 0, 100, 0, 0]], np.uint8), 1.0)
    array([[ 5, 24, 40, 24,  5]], dtype=uint8)
    """
    return apply(
        _gaussian, (sigma, radius, mode, cval), image, dtype, channel_axis, out, device, stream
    )


@like_input
def box_blur(
    image: Any,
    size: int | tuple[int, int],
    *,
    mode: Mode = "nearest",
    cval: float = 0,
    anchor: tuple[int, int] | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The mean of a rectangle, at much the same cost for any size. Otherwise as `correlate`.

    Parameters
    ----------
    size : int or (height, width)
        Up to 32,769. A box with a side over 33 is summed before it is divided, so its sum must
        fit in float32.

    Examples
    --------
    >>> glimt.box_blur(np.array([[0, 0, 90, 0, 0]], np.uint8), 3).tolist()
    [[0, 30, 30, 30, 0]]
    """
    return apply(
        box_operation, (size, anchor, mode, cval), image, dtype, channel_axis, out, device, stream
    )


@like_input
def sobel(
    image: Any,
    axis: Literal["x", "y"],
    *,
    mode: Mode = "nearest",
    cval: float = 0,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The 3 x 3 Sobel derivative, not normalised; float32 by default. Otherwise as `correlate`.

    Parameters
    ----------
    axis : {"x", "y"}
        The result is positive where the image brightens to the right, or downwards.

    Examples
    --------
    >>> glimt.sobel(np.array([[9, 9, 4, 4]], np.uint8), "x").tolist()
    [[0.0, -20.0, -20.0, 0.0]]
    """
    return apply(_sobel, (axis, mode, cval), image, dtype, channel_axis, out, device, stream)


def _correlation(given: Values, anchor: Any, mirrors: bool, mode: str, cval: float) -> Operation:
    if len(given.shape) != 2 or not 1 <= min(given.shape) <= max(given.shape) <= LONGEST_WEIGHTS:
        raise ValueError(
            f"weights has shape {given.shape}; it must be 2-D, with 1 to {LONGEST_WEIGHTS} a side, "
            "such as [[1, 2, 1]]"
        )
    weights, border = arguments.finite_floats("weights", given), checked_border(mode, cval)
    (height, width), (row, column) = weights.shape, checked_anchor(anchor, weights.shape)
    if mirrors:
        weights, row, column = weights[::-1, ::-1], height - 1 - row, width - 1 - column
    if 1 in weights.shape:
        taps = np.ones(1, np.float32), weights.ravel()
        return separable_operation(*(taps if height == 1 else taps[::-1]), (row, column), border)
    launches = functools.partial(correlation_launches, weights, (row, column), border)
    return Operation(launches, border.reach(height), cost=0.25 + 0.018 * weights.size)


def _separable_filter(
    down: Values, across: Values, anchor: Any, mode: str, cval: float
) -> Operation:
    taps = _checked_taps("weights_y", down), _checked_taps("weights_x", across)
    return separable_operation(*taps, anchor, checked_border(mode, cval))


def _checked_taps(name: str, given: Values) -> NDArray[np.float32]:
    weights = arguments.finite_floats(name, given)
    # A single row or column, as OpenCV makes them, is as good as a 1-D array.
    if weights.size not in weights.shape or not 1 <= weights.size <= LONGEST_WEIGHTS:
        raise ValueError(
            f"{name} has shape {weights.shape}; it must be 1-D, with 1 to {LONGEST_WEIGHTS} values"
        )
    return weights.ravel()


def _gaussian(sigma: Any, radius: Any, mode: str, cval: float) -> Operation:
    down, across = map(
        _gaussian_taps, arguments.pair("sigma", sigma), arguments.pair("radius", radius)
    )
    return separable_operation(down, across, None, checked_border(mode, cval))


def _gaussian_taps(sigma: Any, radius: Any) -> NDArray[np.float32]:
    if radius is None:
        sigma = arguments.number("sigma", sigma, 0, LARGEST_RADIUS / 4)
        return gaussian_weights(sigma, int(4 * sigma + 0.5))
    radius = arguments.integer("radius", radius, 0, LARGEST_RADIUS)
    return gaussian_weights(arguments.number("sigma", sigma, 0), radius)


def box_operation(size: Any, anchor: Any, mode: str, cval: float) -> Operation:
    height, width = (
        arguments.integer("size", n, 1, LONGEST_WEIGHTS) for n in arguments.pair("size", size)
    )
    border = checked_border(mode, cval)
    anchor = checked_anchor(anchor, (height, width))
    if max(height, width) > _LONGEST_SMALL_BOX:
        launches = functools.partial(box_launches, (height, width), anchor, border)
        # The order of the sums depends on a row's place in its run, so bands must keep those.
        reach = border.reach(round_up(max(height - 1, 1), ROW_PERIOD) + 1)
        return Operation(launches, reach, cost=_BOX_COST)
    down, across = (np.full(n, 1 / n, np.float32) for n in (height, width))
    launches = functools.partial(small_box_launches, Weights(down, across, anchor), border)
    cost = _separable_cost(height + width)
    if height * width % 2 or min(height, width) >= SHORTEST_SUMMED_SIDE:
        cost = min(cost, _BOX_COST)
    return Operation(launches, border.reach(height), cost=cost)


def _sobel(axis: str, mode: str, cval: float) -> Operation:
    taps = np.array([[1, 2, 1], [-1, 0, 1]], np.float32)
    down, across = taps[::-1] if arguments.choice("axis", axis, ("x", "y")) else taps
    return separable_operation(down, across, None, checked_border(mode, cval))._replace(
        result_type=np.float32
    )


def separable_operation(
    down: NDArray[np.float32], across: NDArray[np.float32], anchor: Any, border: Border
) -> Operation:
    weights = Weights(down, across, checked_anchor(anchor, (len(down), len(across))))
    launches = functools.partial(image_launches, weights, border)
    cost = _separable_cost(len(down) + len(across))
    return Operation(launches, border.reach(len(down)), cost=cost)


def _separable_cost(taps: int) -> float:
    return 0.15 + 0.02 * taps
