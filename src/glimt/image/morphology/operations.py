"""`erode`, `dilate` and the operations made from them, which all take the same arguments."""

from typing import Any, Protocol

from numpy.typing import ArrayLike

from glimt.image.morphology.composition import describe
from glimt.runtime.device import Device
from glimt.runtime.layout import ChannelAxis
from glimt.runtime.operation import apply, values_of

_PARAMETERS = """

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
    >>> glimt.NAME(np.array([[5, 1, 5, 5, 5, 9, 5]], np.uint8), (1, 3)).tolist()
    [RESULT]
    """


class Morphology(Protocol):
    def __call__(
        self,
        image: Any,
        footprint: ArrayLike | tuple[int, int],
        *,
        anchor: tuple[int, int] | None = None,
        heights: ArrayLike | None = None,
        iterations: int = 1,
        mode: str = "ignore",
        cval: float = 0,
        channel_axis: ChannelAxis = "auto",
        out: Any = None,
        device: Device | str | None = None,
        stream: object = None,
    ) -> Any: ...


def _operation(name: str, summary: str, example: list[int]) -> Morphology:
    def function(
        image: Any,
        footprint: Any,
        *,
        anchor: tuple[int, int] | None = None,
        heights: ArrayLike | None = None,
        iterations: int = 1,
        mode: str = "ignore",
        cval: float = 0,
        channel_axis: ChannelAxis = "auto",
        out: Any = None,
        device: Device | str | None = None,
        stream: object = None,
    ) -> Any:
        if type(footprint) is not tuple or len(footprint) != 2 or hasattr(footprint[0], "__len__"):
            footprint = values_of(footprint, "footprint")
        rises = None if heights is None else values_of(heights, "heights")
        options = name, footprint, anchor, rises, iterations, mode, cval
        return apply(describe, options, image, None, channel_axis, out, device, stream)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary + _PARAMETERS.replace("NAME", name).replace("RESULT", str(example))
    return function


erode = _operation(
    "erode", "The minimum of ``image[p + k - anchor] - heights[k]``.", [1, 1, 1, 5, 5, 5, 5]
)
dilate = _operation(
    "dilate", "The maximum of ``image[p - k + anchor] + heights[k]``.", [5, 5, 5, 5, 9, 9, 9]
)
opening = _operation(
    "opening", "Erode, then dilate: removes small bright things.", [1, 1, 5, 5, 5, 5, 5]
)
closing = _operation(
    "closing", "Dilate, then erode: fills small dark things.", [5, 5, 5, 5, 5, 9, 9]
)
morphological_gradient = _operation(
    "morphological_gradient", "The dilation less the erosion, saturated.", [4, 4, 4, 0, 4, 4, 4]
)
top_hat = _operation(
    "top_hat", "The image less its opening, saturated: small bright things.", [4, 0, 0, 0, 0, 4, 0]
)
black_hat = _operation(
    "black_hat", "The closing less the image, saturated: small dark things.", [0, 4, 0, 0, 0, 0, 4]
)
