"""The bilateral filter (Tomasi and Manduchi 1998)."""

import functools
import math
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from glimt.primitives.pixels.border import CONSTANT, Border, Mode, checked_border
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.layout import ChannelAxis, layout_of
from glimt.runtime.operation import Operation, apply
from glimt.runtime.plan import Scratch
from glimt.runtime.signatures import like_input
from glimt.util import arguments

LARGEST_RADIUS = 255
Window = Literal["square", "disk"]
WINDOWS = get_args(Window)
LARGEST_SIGMA = 1e15  # so that its square fits float32

_BILATERAL = Kernel(
    "image/filters/bilateral/bilateral.c",
    "bilateral",
    gpu={
        "TEAM_X": 64,
        "TEAM_Y": 4,
        "TILE_W": 64,
        "TILE_H": 32,
        "RUN": 8,
        "TILES": 4,
        "UNROLLED_HALO": 2,
    },
    cpu={"TILE_W": 256, "TILE_H": 32, "RUN": 4, "TILES": 1, "UNROLLED_HALO": 2},
)
# For several channels, which need more registers for each pixel, and for narrow frames.
_BILATERAL_NARROW = Kernel(
    "image/filters/bilateral/bilateral.c",
    "bilateral",
    gpu={
        "TEAM_X": 32,
        "TEAM_Y": 4,
        "TILE_W": 32,
        "TILE_H": 16,
        "RUN": 4,
        "TILES": 4,
        "UNROLLED_HALO": 1,
    },
    cpu={"TILE_W": 64, "TILE_H": 32, "RUN": 4, "TILES": 1, "UNROLLED_HALO": 2},
)
_PLANES = Kernel(
    "image/filters/bilateral/bilateral_planes.c", "bilateral_planes", gpu={"TEAM_X": 256}
)
_LARGEST_HALO = 7
_NARROW_WIDTH = 32
_COPIES = 32, 1  # of the table of weights: one for each bank, if they fit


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
        radius = math.ceil(2 * arguments.positive("sigma_space", sigma_space, LARGEST_RADIUS / 2))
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


class _Options(NamedTuple):
    radius: int
    is_disk: bool
    hole: float  # NaN, which no pixel equals, if none was given
    border: Border
    planes: int  # the channels of a planar image, which arrive as frames


def _bilateral(radius: Any, window: str, hole: Any, mode: str, cval: Any, planes: int) -> Operation:
    largest = arguments.LARGEST_FLOAT32
    is_implied = hole is None or (isinstance(hole, float | np.floating) and not np.isfinite(hole))
    options = _Options(
        arguments.integer("radius", radius, 0, LARGEST_RADIUS),
        WINDOWS[arguments.choice("window", window, WINDOWS)] == "disk",
        math.nan if is_implied else arguments.number("hole", hole, -largest, largest),
        checked_border(mode, cval),
        planes,
    )
    return Operation(
        functools.partial(_launches, options),
        options.border.reach(options.radius + 1),
        converts=False,
        # A result with a shape of its own is never made in bands, which would part the planes.
        result_shape=(lambda shape, _: shape) if planes > 1 else None,
        cost=0.7 + (0.17 if options.is_disk else 0.23) * (2 * options.radius + 1) ** 2,
    )


def _launches(options: _Options, source: Array, target: Array, scratch: Scratch) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    radius, is_disk, hole, border, planes = options
    frames, channels = frames // planes, channels * planes
    if channels > 4:
        raise ValueError(
            f"image has {channels} channels; bilateral_blur weighs at most 4 together. To filter "
            "each on its own, pass (N, H, W) with channel_axis=None"
        )
    kernel = _BILATERAL if channels == 1 and width > _NARROW_WIDTH else _BILATERAL_NARROW
    shape, halo = kernel.shape(device), radius if radius <= _LARGEST_HALO else 0
    tile_values = channels * (shape["TILE_W"] + 2 * halo) * (shape["TILE_H"] + 2 * halo)
    room = device.traits.team_memory - 3072 - (4 * tile_values if halo else 0)

    copies = 0
    has_odd_cval = border.mode == CONSTANT and border.cval not in range(256)
    has_holes = source.dtype.kind == "f" or not math.isnan(hole) or has_odd_cval
    if device.traits.kind == "gpu" and source.dtype == np.uint8 and not has_holes:
        copies = next((n for n in _COPIES if n * 1024 * channels <= room), 0)
    pixels: dict[str, Any] = {
        "OUT": source.dtype,
        "CHANNELS": channels,
        "PLANAR": planes > 1,
        "HAS_HOLES": has_holes,
        "COPIES": copies,
    }
    common = width, height, radius, *border, hole
    launches, padded, rows, pitch = [], None, 0, 0
    if not halo:
        rows = round_up(height, shape["RUN"]) + 2 * radius
        pitch = round_up(width + device.traits.vector + 2 * radius, 32) | 32  # against aliasing
        padded = scratch((frames, rows, channels, pitch), np.int32)
        launches = [_PLANES.on(device, **pixels)((rows, frames), source, padded, *common, pitch)]
    variant = kernel.on(
        device,
        **pixels,
        HALO=halo,
        DISK=is_disk,
        LARGEST_RADIUS=LARGEST_RADIUS,
    )
    down = ceil_div(height, shape["TILES"] * shape["TILE_H"])
    tiles = ceil_div(width, shape["TILE_W"]), down, frames
    return [*launches, variant(tiles, source, target, *common, 0, 0, padded, rows, pitch)]
