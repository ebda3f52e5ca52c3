"""The bilateral filter (Tomasi and Manduchi 1998)."""

import functools
import math
from typing import Any, Literal, get_args

import numpy as np

from glimt.image.filters.bilateral.launches import LARGEST_RADIUS, Options, bilateral_launches
from glimt.primitives.pixels.border import Mode, checked_border
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.layout import ChannelAxis, layout_of
from glimt.runtime.operation import Operation, apply
from glimt.runtime.signatures import like_input
from glimt.util import arguments

Window = Literal["square", "disk"]
WINDOWS = get_args(Window)
LARGEST_SIGMA_SPACE = LARGEST_RADIUS / 2  # for the default radius
LARGEST_SIGMA = 1e15  # so that its square fits float32


@like_input
def bilateral_blur(
    image: Any,
    sigma_space: float,
    sigma_value: float,
    *,
    radius: int | None = None,
    window: Window = "square",
    hole: float | None = None,
    mode: Mode = "nearest",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Blur among pixels of similar value, which smooths noise and keeps edges.

    A neighbour's weight is a Gaussian of its distance times a Gaussian of its difference from the
    centre. Up to 4 channels share one weight: their absolute differences are added, as in OpenCV.
    The other arguments are those of `correlate`.

    Parameters
    ----------
    sigma_space : float
        The standard deviation of distances, in pixels.
    sigma_value : float
        The standard deviation of differences, in the image's own units.
    radius : int, optional
        Where the window ends; by default ``ceil(2 * sigma_space)``. At most 255.
    window : {"square", "disk"}
        OpenCV's is the disk.
    hole : float, optional
        The value that means "no reading", such as 0 in a depth image. A pixel with it in every
        channel stays as it is, and has no weight in any mean. NaN and infinity are always holes.

    Examples
    --------
    >>> depth = np.array([[1000, 1010, 0, 1000, 2000, 2010]], np.uint16)
    >>> glimt.bilateral_blur(depth, 2, 30, hole=0).tolist()
    [[1002, 1003, 0, 1003, 2006, 2008]]
    """
    sigma_space = arguments.positive("sigma_space", sigma_space)
    if radius is None:
        radius = math.ceil(2 * arguments.positive("sigma_space", sigma_space, LARGEST_SIGMA_SPACE))
    parameters = {
        "space_falloff": _falloff(sigma_space),
        "value_falloff": _falloff(arguments.positive("sigma_value", sigma_value, LARGEST_SIGMA)),
    }
    planes = 1
    if channel_axis not in ("auto", None):
        layout = layout_of(view_of(image, "image").shape, channel_axis)
        planes = layout.channels if layout.planar else 1
    options = radius, window, hole, mode, cval, planes
    return apply(_bilateral, options, image, None, channel_axis, out, device, stream, parameters)


def _falloff(sigma: float) -> float:
    """A Gaussian is ``2 ** (falloff * x**2)``."""
    return -0.5 * math.log2(math.e) / min(max(sigma, 1 / LARGEST_SIGMA), LARGEST_SIGMA) ** 2


def _bilateral(radius: Any, window: str, hole: Any, mode: str, cval: Any, planes: int) -> Operation:
    largest = arguments.LARGEST_FLOAT32
    is_implied = hole is None or (isinstance(hole, float | np.floating) and not np.isfinite(hole))
    options = Options(
        arguments.integer("radius", radius, 0, LARGEST_RADIUS),
        WINDOWS[arguments.choice("window", window, WINDOWS)] == "disk",
        math.nan if is_implied else arguments.number("hole", hole, -largest, largest),
        checked_border(mode, cval),
        planes,
    )
    return Operation(
        functools.partial(bilateral_launches, options),
        options.border.reach(options.radius + 1),
        converts=False,
        # A result with a shape of its own is never made in bands, which would part the planes.
        result_shape=(lambda shape, _: shape) if planes > 1 else None,
        cost=0.7 + (0.17 if options.is_disk else 0.23) * (2 * options.radius + 1) ** 2,
    )
