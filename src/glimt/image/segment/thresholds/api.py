"""`threshold` and `adaptive_threshold`."""

from typing import Any, Literal, get_args

from glimt.image.contrast.counting import require_countable
from glimt.image.filters.linear import LONGEST_WEIGHTS
from glimt.image.segment.thresholds.adaptive import by_gaussian, by_mean
from glimt.image.segment.thresholds.comparing import above, limit_parameters
from glimt.image.segment.thresholds.otsu import otsu_limits
from glimt.primitives.pixels.border import Mode
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Launch
from glimt.runtime.layout import ChannelAxis, Layout
from glimt.runtime.operation import Operation, apply
from glimt.runtime.plan import Planner, Scratch
from glimt.runtime.signatures import like_input
from glimt.util import arguments

Method = Literal["mean", "gaussian"]
METHODS = get_args(Method)


@like_input
def threshold(
    image: Any,
    value: float | Literal["otsu"],
    *,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The mask ``image > value``. The other arguments are those of `correlate`.

    Parameters
    ----------
    value : float or "otsu"
        Otsu's method finds, on the device, the value that best parts each channel of each frame
        into two classes. It tries every level of an integer type, as OpenCV does. For floats it
        tries 256 bins between the least and greatest finite values. A flat image's value is 0.

    Returns
    -------
    bool array of the image's shape

    Examples
    --------
    >>> glimt.threshold(np.array([[10, 30, 20, 200, 180]], np.uint8), "otsu").tolist()
    [[False, False, False, True, True]]
    """
    if not isinstance(value, str):
        parameters = limit_parameters(arguments.number("value", value))
        return apply(_fixed, (), image, None, channel_axis, out, device, stream, parameters)
    if value != "otsu":
        raise ValueError(f"value={value!r} must be a number or 'otsu'")
    return apply(_otsu, (), image, None, channel_axis, out, device, stream)


@like_input
def adaptive_threshold(
    image: Any,
    size: int | tuple[int, int],
    *,
    offset: float = 0,
    method: Method = "mean",
    mode: Mode = "nearest",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The mask ``image > local mean - offset``, which uneven light does not upset.

    As in OpenCV, an integer image's mean is rounded. The other arguments are those of `correlate`.

    Parameters
    ----------
    size : int or (height, width)
        Of the neighbourhood: odd, and up to 32,769. Make it larger than the marks to be found.
    offset : float
        Above 0, flat areas are True and dark marks False. Under 0, only bright marks are True.
    method : {"mean", "gaussian"}
        The Gaussian is OpenCV's, with a standard deviation of ``0.15 * size + 0.35``.

    Returns
    -------
    bool array of the image's shape

    Examples
    --------
    >>> shaded = np.array([[200, 190, 130, 170, 160, 100, 140]], np.uint8)
    >>> glimt.adaptive_threshold(shaded, 3, offset=10).astype(int).tolist()
    [[1, 1, 0, 1, 1, 0, 1]]
    """
    options = size, method, mode, cval
    parameters = limit_parameters(-arguments.number("offset", offset))
    return apply(_adaptive, options, image, None, channel_axis, out, device, stream, parameters)


def _mask_from(launches: Planner, reach: int | None, cost: float) -> Operation:
    return Operation(launches, reach, result_type=bool, converts=False, cost=cost)


def _fixed() -> Operation:
    return _mask_from(lambda source, target, _: [above(source, target)], 0, 0.1)


def _otsu() -> Operation:
    def launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        finding, limits = otsu_limits(source, scratch)
        return [*finding, above(source, target, limits=limits)]

    def result_shape(shape: tuple[int, ...], layout: Layout) -> tuple[int, ...]:
        require_countable(layout)
        return shape

    return _mask_from(launches, None, 0.5)._replace(result_shape=result_shape)


def _adaptive(size: Any, method: str, mode: str, cval: float) -> Operation:
    height, width = (
        arguments.integer("size", n, 1, LONGEST_WEIGHTS) for n in arguments.pair("size", size)
    )
    if not (height % 2 and width % 2):
        raise ValueError(f"size={size!r} must be odd, so that the neighbourhood has a centre")
    is_gaussian = METHODS[arguments.choice("method", method, METHODS)] == "gaussian"
    planned = (by_gaussian if is_gaussian else by_mean)((height, width), mode, cval)
    return _mask_from(*planned, 0.3 + 0.03 * (height + width) if is_gaussian else 0.45)
