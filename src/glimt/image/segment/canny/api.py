"""Canny's edge detector (1986). Hysteresis is a labelling of weak edges, seeded by the strong."""

import functools
from typing import Any, Literal

import numpy as np

from glimt.image.segment.labels import forest
from glimt.image.segment.labels.forest import Forest
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.layout import ChannelAxis, Layout
from glimt.runtime.operation import Operation, apply
from glimt.runtime.plan import Scratch
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_THIN_EDGES = Kernel(
    "image/segment/canny/thin_edges.c",
    "thin_edges",
    gpu={"TEAM_X": 160, "TILE_COLUMNS": 4, "TILE_ROWS": 32},
    cpu={"TILE_COLUMNS": 4, "TILE_ROWS": 24},
)


@like_input
def canny(
    image: Any,
    low: float,
    high: float,
    *,
    norm: Literal["l1", "l2"] = "l1",
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Thin edges, as OpenCV's ``Canny`` finds them. Blur a noisy image first.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16 or float32. A pixel's gradient is that of its strongest channel.
    low, high : float
        An edge's gradient exceeds `low` everywhere, and `high` somewhere. It is Sobel's 3x3, which
        is 4 times the height of a sharp step, in the image's own levels.
    norm : {"l1", "l2"}
        The gradient's size is ``|dx| + |dy|``, or its length.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    A bool array: the image without its channel axis.

    Examples
    --------
    >>> glimt.canny(np.array([[0, 0, 50, 90, 90]], np.uint8), 100, 200).tolist()
    [[False, False, True, False, False]]
    """
    is_l2 = arguments.choice("norm", norm, ("l1", "l2"))
    # Like OpenCV, it takes the two in either order.
    levels = sorted((arguments.number("low", low, 0), arguments.number("high", high, 0)))
    low, high = (_rounded_down(level * level if is_l2 else level) for level in levels)
    parameters = {"low": low, "high": high, "is_l2": is_l2}
    return apply(_describe, (), image, None, channel_axis, out, device, stream, parameters)


@functools.lru_cache(maxsize=64)
def _rounded_down(level: float) -> float:
    """A float32 exceeds this just when it exceeds `level`."""
    nearest = np.float32(min(level, arguments.LARGEST_FLOAT32))
    return float(np.nextafter(nearest, np.float32(0)) if float(nearest) > level else nearest)


def _describe() -> Operation:
    return Operation(
        _launches, None, result_type=bool, converts=False, result_shape=_result_shape, cost=2.6
    )


def _result_shape(shape: tuple[int, ...], layout: Layout) -> tuple[int, ...]:
    if not 1 <= layout.channels <= 4:
        raise ValueError(f"image has {layout.channels} channels; canny takes 1 to 4")
    forest.check_size(layout)
    return tuple(length for axis, length in enumerate(shape) if axis != layout.channel_axis)


def _launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
    device, (_, height, width, interleaved) = source.device, source.shape
    frames, channels = target.size // (height * width), source.size // target.size
    runs = Forest.within(scratch, device, (frames, height, width))
    word, columns = runs.bits.dtype, runs.bits.shape[2]
    seeds = scratch(runs.bits.shape, word)
    thin = _THIN_EDGES.on(
        device,
        PIXEL=source.dtype,
        CHANNELS=channels,
        PLANAR=channels > interleaved,
        WORD=word,
        WORD_BITS=8 * word.itemsize,
    )
    tiles = ceil_div(columns, thin["TILE_COLUMNS"]), ceil_div(height, thin["TILE_ROWS"]), frames
    return [
        thin(tiles, source, runs.bits, seeds, width, height, columns, 0, 0, 0),
        *runs.connect(seeds.part(0, (), np.uint8), forest.PACKED, 8, scratch),
        runs.paint_mask(target, forest.SEEDED_ONES),
    ]
