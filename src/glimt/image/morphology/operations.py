"""`erode`, `dilate` and the operations made from them, which all take the same arguments.

Each spells out its signature, since editors and the manual read the source.
"""

from typing import Any, Literal

from numpy.typing import ArrayLike

from glimt.image.morphology.composition import describe
from glimt.primitives.pixels.border import Mode
from glimt.runtime.device import Device
from glimt.runtime.layout import ChannelAxis
from glimt.runtime.operation import apply, values_of
from glimt.runtime.signatures import like_input


@like_input
def erode(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The minimum of ``image[p + k - anchor] - heights[k]``.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16, float32 or bool. NaN counts as missing, as in ``np.fmin``.
    footprint : 2-D array, or (height, width)
        The values that are not 0 are its members; see `disk`, `ellipse` and `cross`. Only a tuple
        of two ints means a rectangle.
    anchor : (row, column), optional
        The place in the footprint that lies on the output pixel; by default ``shape // 2``.
    heights : 2-D array, optional
        Of the footprint's shape. Erosion subtracts them and dilation adds them, with saturation.
    iterations : int
        How often each erosion and each dilation is repeated.
    mode : {"ignore", "nearest", "reflect", "mirror", "wrap", "constant"}
        With ``"ignore"``, pixels outside take no part. The others are SciPy's.
    cval : float
        The pixels outside, for ``mode="constant"``.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    An array of the image's shape and type.

    Examples
    --------
    >>> glimt.erode(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[1, 1, 1, 5, 5, 5, 5]]
    """
    options = "erode", *_hashable(footprint, anchor, heights), iterations, mode, cval
    return apply(describe, options, image, None, channel_axis, out, device, stream)


@like_input
def dilate(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The maximum of ``image[p - k + anchor] + heights[k]``. Otherwise as `erode`.

    Examples
    --------
    >>> glimt.dilate(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[5, 5, 5, 5, 9, 9, 9]]
    """
    options = "dilate", *_hashable(footprint, anchor, heights), iterations, mode, cval
    return apply(describe, options, image, None, channel_axis, out, device, stream)


@like_input
def opening(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Erode, then dilate: removes small bright things. Otherwise as `erode`.

    Examples
    --------
    >>> glimt.opening(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[1, 1, 5, 5, 5, 5, 5]]
    """
    options = "opening", *_hashable(footprint, anchor, heights), iterations, mode, cval
    return apply(describe, options, image, None, channel_axis, out, device, stream)


@like_input
def closing(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Dilate, then erode: fills small dark things. Otherwise as `erode`.

    Examples
    --------
    >>> glimt.closing(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[5, 5, 5, 5, 5, 9, 9]]
    """
    options = "closing", *_hashable(footprint, anchor, heights), iterations, mode, cval
    return apply(describe, options, image, None, channel_axis, out, device, stream)


@like_input
def morphological_gradient(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The dilation less the erosion, saturated. Otherwise as `erode`.

    Examples
    --------
    >>> glimt.morphological_gradient(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[4, 4, 4, 0, 4, 4, 4]]
    """
    options = (
        "morphological_gradient",
        *_hashable(footprint, anchor, heights),
        iterations,
        mode,
        cval,
    )
    return apply(describe, options, image, None, channel_axis, out, device, stream)


@like_input
def top_hat(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The image less its opening, saturated: small bright things. Otherwise as `erode`.

    Examples
    --------
    >>> glimt.top_hat(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[4, 0, 0, 0, 0, 4, 0]]
    """
    options = "top_hat", *_hashable(footprint, anchor, heights), iterations, mode, cval
    return apply(describe, options, image, None, channel_axis, out, device, stream)


@like_input
def black_hat(
    image: Any,
    footprint: ArrayLike | tuple[int, int],
    *,
    anchor: tuple[int, int] | None = None,
    heights: ArrayLike | None = None,
    iterations: int = 1,
    mode: Mode | Literal["ignore"] = "ignore",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The closing less the image, saturated: small dark things. Otherwise as `erode`.

    Examples
    --------
    >>> glimt.black_hat(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [[0, 4, 0, 0, 0, 0, 4]]
    """
    options = "black_hat", *_hashable(footprint, anchor, heights), iterations, mode, cval
    return apply(describe, options, image, None, channel_axis, out, device, stream)


def _hashable(footprint: Any, anchor: object, heights: ArrayLike | None) -> tuple[Any, Any, Any]:
    """The same three as a cache's key. A pair of numbers is a size, and no array."""
    if type(footprint) is not tuple or len(footprint) != 2 or hasattr(footprint[0], "__len__"):
        footprint = values_of(footprint, "footprint")
    return footprint, anchor, None if heights is None else values_of(heights, "heights")
